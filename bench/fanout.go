// A plain fan-out proxy: each request goes to every address given, at once, and the reply counts the successes.
package main

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"
)

func main() {
	pods := os.Args[1:]
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}
	forward := func(pod string, incoming *http.Request, statuses chan<- int) {
		outgoing, _ := http.NewRequest(incoming.Method, "http://"+pod+incoming.RequestURI, nil)
		outgoing.Host = incoming.Host
		response, err := client.Do(outgoing)
		if err != nil {
			statuses <- 0
			return
		}
		io.Copy(io.Discard, response.Body)
		response.Body.Close()
		statuses <- response.StatusCode
	}
	log.Fatal(http.ListenAndServe(":8090", http.HandlerFunc(func(reply http.ResponseWriter, incoming *http.Request) {
		statuses := make(chan int, len(pods))
		for _, pod := range pods {
			go forward(pod, incoming, statuses)
		}
		succeeded := 0
		for range pods {
			if <-statuses == http.StatusOK {
				succeeded++
			}
		}
		if succeeded < len(pods) {
			reply.WriteHeader(http.StatusServiceUnavailable)
		}
		json.NewEncoder(reply).Encode(map[string]int{"total": len(pods), "succeeded": succeeded})
	})))
}
