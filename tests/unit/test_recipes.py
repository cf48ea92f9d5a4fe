"""Each recipe of the manual, with the requests that show that it does its job."""

import re
import subprocess

import pytest
import yaml
from providers.host import CHECKOUT

from tests.support.cluster import cache_manifest

PAGE = (CHECKOUT / "docs/how-to/recipes.md").read_text()
RECIPES = dict(re.findall(r"^## (.*?)\n.*?```yaml\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL))
WITH_REAL_APPLICATIONS = "Serve two applications over TLS"  # tests/applications/test_two_sites.py
STEPS = yaml.safe_load("""
Redirect to one host, and to HTTPS:
  - {url: "http://Example.com.:80/a?b=1", expect: {status: 301, headers: {Location: "https://www.example.com/a?b=1"}}}
  - {url: "http://www.example.com//x.test", expect: {headers: {Location: "https://www.example.com/x.test"}}}
  - {url: "https://www.example.com/", expect: {outcome: miss}}
Move a part of the site:
  - {url: "/blog/a?b=1", expect: {outcome: synth, status: 308, headers: {Location: "/news/a?b=1"}}}
  - {url: "/%62log/a", expect: {headers: {Location: /news/a}}}
  - {url: /blogs, expect: {outcome: miss}}
Redirect single pages, and by a pattern:
  - {url: "/b.php?x&id=7", expect: {status: 301, headers: {Location: /seven}}}
  - {url: "/blog/12?a", expect: {headers: {Location: "/news/12?a"}}}
  - {url: "/b.php?id=70", expect: {outcome: miss}}
Put staging behind a password:
  - {url: /, basicAuth: staging-login, expect: {outcome: miss, absentOriginHeaders: [Authorization]}}
  - {url: /, basicAuth: staging-login, expect: {outcome: hit, headers: {Cache-Control: "private, max-age=60"}}}
  - {url: /, expect: {status: 401}}
  - {url: /webhooks/a, expect: {status: 200}}
Serve a path from a bucket:
  - {url: "/%6dedia/z.png", expect: {backend: bucket, originUrl: /prod/media/z.png}}
  - {url: /media/../x, expect: {status: 400}}
  - {purge: {urls: [/media/z.png]}, url: "/%6dedia/z.png", expect: {outcome: miss}}
Give slow URLs more time:
  - {url: /export/all, expect: {outcome: miss}}
Switch from blue to green:
  - {url: /, expect: {backend: green}}
Send some visitors to a new version:
  - {url: /, headers: {Cookie: visitor=a0}, expect: {outcome: miss, backend: green}}
  - {url: /, headers: {Cookie: visitor=a1}, expect: {outcome: miss, backend: blue}}
  - {url: /, headers: {Cookie: "visitor=b0"}, expect: {outcome: hit, backend: green}}
  - {url: /, expect: {outcome: hit, backend: blue}}
Keep crawlers from overloading the origin:
  - {url: /1, headers: &bot {User-Agent: GPTBot/1.2}, clientAddress: 192.0.2.1}
  - {url: /2, headers: *bot, clientAddress: 192.0.2.2}
  - {url: /3, headers: *bot, clientAddress: 192.0.2.3, expect: {status: 200}}
  - {url: /4, headers: *bot, clientAddress: 192.0.2.4, expect: {status: 429}}
  - {url: /4, clientAddress: 192.0.2.4, expect: {outcome: miss}}
  - {url: /4, headers: *bot, expect: {outcome: hit}}
Store a page for each language:
  - {url: /, headers: {Accept-Language: "de-AT,de;q=0.9"}, expect: {originHeaders: {Accept-Language: de}}}
Write the access log as JSON:
  - {url: /, expect: {outcome: miss}}
Add security headers:
  - url: /
    origin: {headers: {Server: x, X-Powered-By: y, Content-Security-Policy: other}}
    expect: &secure {headers: {Content-Security-Policy: "default-src 'self'"}, absentHeaders: [Server, X-Powered-By]}
  - {url: /, expect: *secure}
  - {url: /, method: PURGE, expect: *secure}
  - {url: /other, origin: {down: true}, expect: *secure}
Tell the origin something:
  - url: /
    headers: {X-Site: mine, X-Debug: 1}
    expect: {originHeaders: {X-Site: shop}, absentOriginHeaders: [X-Debug]}
Block a bot, or a method:
  - {url: /, expect: {outcome: miss}}
  - {url: /, headers: {User-Agent: a PetalBot}, expect: {status: 403, headers: {Cache-Status: Shellac; detail=denied}}}
  - {url: /xmlrpc.php, method: POST, expect: {status: 405}}
  - {url: /xmlrpc.php, expect: {status: 200}}
Open a path to the office alone:
  - {url: /admin, clientAddress: 203.0.113.5, expect: {status: 200}}
  - {url: /admin, clientAddress: 10.42.0.9, headers: {X-Forwarded-For: 203.0.113.5}, expect: {status: 200}}
  - {url: /admin, clientAddress: 192.0.2.1, headers: {X-Forwarded-For: 203.0.113.5}, expect: {status: 403}}
  - {url: /admin, clientAddress: 10.42.0.9, headers: {X-Forwarded-For: "203.0.113.5, 192.0.2.1"}, expect: {status: 403}}
  - {url: /admin, clientAddress: 10.42.0.9, headers: {X-Forwarded-For: "203.0.113.5, junk"}, expect: {status: 403}}
  - url: /
    clientAddress: 10.42.0.9
    headers: {X-Forwarded-For: "198.51.100.1, 2001:db8::1, 10.42.3.3"}
    expect: {originHeaders: {X-Forwarded-For: "2001:db8::1, 10.42.0.9"}}
Limit what one client can ask of the origin:
  - {url: /search/1, clientAddress: "2001:db8:0:1::1"}
  - {url: /search/2, clientAddress: "2001:db8:0:1::2"}
  - {url: /search/3, clientAddress: "2001:db8:0:1:a:b:c:d"}
  - {url: /search/4, clientAddress: "2001:db8:0:1::4", method: POST}
  - {url: /search/5, clientAddress: "2001:db8:0:1::5", expect: {status: 200}}
  - {url: /search/6, clientAddress: "2001:db8:0:1::6", expect: {status: 429, headers: {Retry-After: 12}}}
  - {url: /search/1, clientAddress: "2001:db8:0:1::6", expect: {outcome: hit}}
  - {url: /search/6, clientAddress: "2001:db8:0:2::6", expect: {outcome: miss}}
Compress text:
  - origin: {body: text, headers: {Cache-Control: max-age=60}}
  - {url: /a, headers: &gzip {Accept-Encoding: gzip}, expect: {headers: {Content-Encoding: gzip}}}
  - {url: /a, expect: {outcome: hit, bodyContains: text}}
  - url: /b
    headers: *gzip
    origin: {body: x, headers: {Content-Type: image/png}}
    expect: {absentHeaders: [Content-Encoding]}
  - url: /c
    headers: *gzip
    origin: {body: x, headers: {Cache-Control: no-transform}}
    expect: {absentHeaders: [Content-Encoding]}
Give one page for one query:
  - {url: "/products?page=2&x=1&colour=red", expect: {originUrl: "/products?colour=red&page=2"}}
  - {url: "/products?colour=red&pages=3&page=2", expect: {outcome: hit}}
  - {url: "/a?x=1&%70review", expect: {outcome: pass}}
  - {url: "/products?z=1&page=2", method: POST, expect: {originUrl: "/products?z=1&page=2"}}
Store a page for each currency or country:
  - {url: /, headers: {Cookie: "_ga=1; currency=EUR"}, expect: {outcome: miss, originHeaders: {Cookie: currency=EUR}}}
  - {url: /, headers: {Cookie: currency=EUR}, expect: {outcome: hit}}
  - {url: /, headers: {Cookie: currency=USD}, expect: {outcome: miss}}
  - {url: /, headers: {Cookie: currency=USD, X-Country: US}, expect: {outcome: miss}}
  - {url: /, headers: &more {Cookie: "currency=EUR; id=7"}, expect: {outcome: pass, originHeaders: *more}}
  - {purge: {urls: [/]}, url: /, headers: {Cookie: currency=EUR}, expect: {outcome: miss}}
  - {url: /, headers: {Cookie: currency=USD, X-Country: US}, expect: {outcome: miss}}
Cache behind a CDN that sends a secret:
  - {url: /, headers: &secret {X-Origin-Secret: a}, expect: {outcome: miss, originHeaders: *secret}}
  - {url: /me, headers: {X-Origin-Secret: a, X-Forwarded-User: b}, expect: {outcome: pass}}
Give a lifetime where the origin gives none:
  - {url: /a, expect: {ttl: 1h}}
  - {url: /b, origin: {headers: {Cache-Control: max-age=60}}, expect: {ttl: 60s}}
  - {url: /c, origin: {headers: {Cache-Control: max-age=0}}, expect: {outcome: pass}}
  - {url: /d, origin: {status: 404, headers: {Cache-Control: max-age=60}}, expect: {ttl: 10s}}
""")


@pytest.mark.parametrize("title", sorted(RECIPES.keys() - {WITH_REAL_APPLICATIONS}))
def test_a_recipe_does_its_job(title, tmp_path):
    spec = {"backends": [{"name": "app", "serviceRef": {"name": "site"}}]} | yaml.safe_load(RECIPES[title])
    steps = (
        STEPS[title]
        if "lifetime" in title
        else [{"origin": {"headers": {"Cache-Control": "max-age=60"}}}, *STEPS[title]]
    )
    test = {
        "apiVersion": "shellac.varnish/v1alpha1",
        "kind": "CacheTest",
        "tests": [{"name": title, "steps": steps}],
    }
    (tmp_path / "cache.yaml").write_text(yaml.safe_dump_all([cache_manifest("web", "default", spec), test]))
    done = subprocess.run(["shellac", "test", tmp_path], capture_output=True, text=True, check=False)
    assert "1 passed, 0 failed" in done.stdout, done.stdout + done.stderr
