// Renders templates with Go's own text/template, so that Shellac's engine can be compared with it.
// Reads a JSON list of templates and writes a list of results: the text, or null where Go fails.
package main

import (
	"encoding/json"
	"os"
	"strings"
	"text/template"
)

var functions = template.FuncMap{}

type endpoint struct {
	Host, IP       string
	Port           int32
	Name           string
	Zone, NodeName string
	ForZones       []string
}

// The same data as TOPOLOGY in test_go_differential.py.
var data = struct {
	Frontends []endpoint
	Backends  map[string][]endpoint
	Values    map[string]any
	Secrets   map[string]any
	LocalZone string
}{
	Frontends: []endpoint{
		{"192.0.2.1", "192.0.2.1", 8080, "cache-0", "a", "", nil},
		{"192.0.2.2", "192.0.2.2", 8080, "cache-1", "b", "", nil},
	},
	Backends: map[string][]endpoint{
		"web":  {{"2001:db8::1", "2001:db8::1", 80, "web-x", "a", "n1", []string{"a", "b"}}},
		"idle": {},
	},
	Values: map[string]any{
		"text": "Grüße, <b> & \"you\"", "blank": "", "count": 3, "zero": 0, "ratio": 0.25, "yes": true, "no": false,
		"words": []any{"b", "a", "c", "a"}, "none": []any{},
		"map":   map[string]any{"z": 1, "a": "x", "m": map[string]any{"k": 2.5}},
	},
	LocalZone: "a",
}

func main() {
	var sources []string
	if err := json.NewDecoder(os.Stdin).Decode(&sources); err != nil {
		panic(err)
	}
	results := make([]any, len(sources))
	for index, source := range sources {
		var out strings.Builder
		parsed, err := template.New("template").Delims("<<", ">>").Funcs(functions).Parse(source)
		if err == nil && parsed.Execute(&out, data) == nil {
			results[index] = []byte(out.String())
		}
	}
	json.NewEncoder(os.Stdout).Encode(results)
}
