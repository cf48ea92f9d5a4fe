# shellac test examples/03-rules-and-snippets
apiVersion: shellac.varnish/v1alpha1
kind: CacheTest
tests:
  - name: tracking does not split the cache
    steps:
      - url: /offer?utm_source=mail
        headers: {Cookie: _ga=1}
        origin:
          headers: {Cache-Control: max-age=300}
        expect:
          outcome: miss
          ttl: 5m
          backend: app
          originUrl: /offer
          absentOriginHeaders: [Cookie]
      - url: /offer
        expect:
          outcome: hit
          headers: {X-Served-By: web-0}

  - name: the admin area is never cached
    steps:
      - url: /admin/users
        expect: {outcome: pass}

  - name: images are kept for a week
    steps:
      - url: /logo.png
        origin:
          headers: {Content-Type: image/png}
        expect: {outcome: miss, ttl: 7d}

  - name: a page that sets a cookie is not stored
    steps:
      - url: /login
        origin:
          headers: {Set-Cookie: session=1}
        expect: {outcome: pass}
