"""The fields of a VinylCache: cloud-vinyl's, and Shellac's additions."""

from dataclasses import replace
from typing import Any

from ...contracts.tls import DEFAULT_IMAGE
from ..varnish_versions import FLAVORS
from .rules import HOST, PRESETS, RULE, header_name, host_and_port, object_name, plone_site
from .types import (
    Boolean,
    Cidr,
    Code,
    Count,
    Duration,
    Field,
    Html,
    Integer,
    List,
    Map,
    Number,
    Object,
    Port,
    Raw,
    Scalar,
    Size,
    Text,
)
from .units import MIB

API_VERSION = "vinyl.bluedynamics.eu/v1"
# It has the same fields. Every release's CRD serves it, so while it is the stored one a chart can be rolled back.
STORED_API_VERSION = "vinyl.bluedynamics.eu/v1alpha1"
PROFILES = ("plone", "wagtail", "magento", "fos", "drupal", "shopware", "api-platform", "wordpress", "typo3")
DIALECTS = ("k8s-httpcache-legacy", "k8s-httpcache", "kube-httpcache", "ibm")
_HOOKS = "init recv hash hit miss pass purge pipe backend_fetch backend_response deliver synth backend_error fini"

_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_LABEL_TEXT = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_LABEL_KEY = Text(pattern=rf"([a-z0-9][-a-z0-9.]*/)?{_LABEL_TEXT}", hint="a key such as example.com/team")


def short_name(doc: str = "", **options: Any) -> Text:
    return Text(doc, pattern=_LABEL, hint="a name of up to 63 lower-case letters, digits and -", **options)


def labels(doc: str, **options: Any) -> Map:
    value = Scalar(pattern=f"({_LABEL_TEXT})?", hint="a label's value: up to 63 letters, digits, -, _ and .")
    return Map(doc, value, key=_LABEL_KEY, **options)


def _annotations(doc: str) -> Map:
    return Map(doc, Scalar(multiline=True, max_length=65536), key=_LABEL_KEY)


def port(doc: str, **options: Any) -> Integer:
    return Integer(doc, minimum=1, maximum=65535, **options)


def resources(doc: str) -> Object:
    return Object(doc, optional=True).of(
        requests=Raw("What the scheduler reserves."),
        limits=Raw("What the container may use at most."),
        claims=List("As in a container.", Raw()),
    )


def _image(doc: str) -> Text:
    return Text(doc, pattern=r"\S+", hint="an image's name")


def _identifier(doc: str) -> Text:
    hint = "a letter followed by letters, digits and _"
    return Text(doc, pattern="[a-zA-Z][a-zA-Z0-9_]*", hint=hint, max_length=48, required=True)


def _switch(doc: str, default: bool = False) -> Boolean:
    return Boolean(doc, default=default)


def _page(doc: str, **options: Any) -> Html:
    return Html(doc, max_length=64 * 1024, **options)


def _named(doc: str, **fields: Field) -> List:
    return List(doc, Raw().of(name=short_name("Unique in the pod.", required=True), **fields), unique="name")


def _director(doc: str, optional: bool) -> Object:
    return Object(doc, optional=optional).of(
        type=Text("The algorithm.", choices=("shard", "round_robin", "random", "hash", "fallback"), default="shard"),
        shard=Object("For the type `shard`.").of(
            warmup=Number("The share of requests that go to the next endpoint in the ring.", default=0.1, maximum=1),
            rampup=Duration("How long an endpoint that turned healthy takes to get its full share.", default="30s"),
            replicas=Integer("Points on the ring for each endpoint.", default=67, minimum=1, maximum=10000),
            by=Text("What is hashed: the cache key or the URL.", choices=("HASH", "URL"), default="HASH"),
            healthy=Text("Whose health counts, as in vmod_directors.", choices=("CHOSEN", "ALL"), default="CHOSEN"),
        ),
        hash=Object("For the type `hash`.").of(header=header_name("The request header to hash.")),
    )


def _fetch_retry(doc: str) -> Object:
    return Object("Further tries of a fetch that got no response.", optional=True).of(
        maxRetries=Integer(doc, maximum=3)
    )


_BACKEND = Object().of(
    name=Text(
        "The name of its director in VCL: `NAME.backend()`. It may hold `-` only with a template.",
        pattern="[a-zA-Z][-a-zA-Z0-9_]*",
        hint="a letter followed by letters, digits and _",
        max_length=63,
        required=True,
    ),
    serviceRef=Object("One Service, of any type. Give this, `serviceSelector` or `podSelector`.", optional=True).of(
        name=short_name("The Service's name.", required=True),
        namespace=short_name(
            "Another namespace. The Service must list the cache's namespace in its annotation "
            "`shellac.varnish/allowed-namespaces`."
        ),
    ),
    serviceSelector=labels("Every Service in the namespace that has these labels.", optional=True),
    podSelector=labels("Every pod in the namespace that has these labels. Needs `port`.", optional=True),
    port=Port(
        "The Service's port, or the pods' for a `podSelector`. By default `http`, or with `tls` `https` or "
        "443; else the first."
    ),
    weight=Integer(
        "The first backend takes all traffic that no rule or snippet routes, unless several have a weight above "
        "0: those share it. 0 means standby."
    ),
    director=_director("Replaces `spec.director` for this backend.", optional=True),
    probe=Object("Varnish's own health check, beside the endpoint's readiness.", optional=True).of(
        url=Text("What to request.", default="/", pattern=r"/\S*", hint="a path with no space"),
        interval=Duration("The time between probes.", default="5s", minimum=0.01),
        timeout=Duration("How long a probe may take.", default="2s", minimum=0.001),
        window=Integer("How many of the last probes count.", default=5, minimum=1, maximum=63),
        threshold=Integer("How many of them must pass: 3, or `window` if less.", minimum=1, maximum=63),
        expectedResponse=Integer("The status that passes.", default=200, minimum=100, maximum=999),
    ),
    connectionParameters=Object("Limits on connections to each endpoint.").of(
        connectTimeout=Duration("How long connecting may take.", minimum=0.001),
        firstByteTimeout=Duration("How long the first byte may take.", minimum=0.001),
        betweenBytesTimeout=Duration("How long a response may pause.", minimum=0.001),
        idleTimeout=Duration(
            "How long an idle connection is kept: 1s by default, and less than the origin keeps it. Varnish "
            "has one `backend_idle_timeout`, so the shortest of all backends applies, and a change restarts "
            "the pods.",
            minimum=1,
        ),
        maxConnections=Integer(
            "The most connections from each pod at one time. Further requests wait for up to 10 s.",
            minimum=1,
        ),
    ),
    retry=_fetch_retry("How many, each on another endpoint if there is one: 2 by default. Writes get none."),
    purgeOnRelease=Boolean(
        "When a rollout of its pods ends, purge its pages, but for `immutable` ones. True by default with `nextjs`.",
        since=3,
    ),
    hostHeader=host_and_port("The `Host` that this origin gets, in place of the client's.", since=2),
    tls=Object("HTTPS to this origin.", optional=True, since=2).of(
        enabled=_switch("Use it, and verify the origin's certificate.", True),
        serverName=Text(
            "The name that is sent as SNI, and that the certificate must have. By default `hostHeader`, else "
            "the Service's `externalName`, else `SERVICE.NAMESPACE.svc`.",
            pattern=HOST,
            hint="a host, with no scheme or port",
            max_length=253,
        ),
        caSecretRef=Object("The authorities to trust, in place of the public ones.", optional=True).of(
            name=object_name("A Secret with the key `ca.crt`.", required=True)
        ),
    ),
)

_TLS = Object(
    "HTTPS and HTTP/2 for clients, and the HAProxy container `tls`, which `backends[].tls` uses too.",
    optional=True,
    since=2,
).of(
    secretName=object_name("A Secret with `tls.crt` and `tls.key`. The pods follow its changes."),
    port=port("The port for HTTPS on `NAME-traffic`.", default=8443),
    nodePort=port("The node port for that."),
    image=_image(f"A stock HAProxy image, 2.8 or later. The default is `{DEFAULT_IMAGE}`."),
    resources=resources("The container's requests and limits."),
)

_VCL = Object("Your own VCL: one of `snippets`, `fullOverride`, `template` and `configMap`.").of(
    snippets=Object(
        "VCL that runs inside the generated subroutines.",
        {"header": Code("At the top of the file: imports, ACLs and subroutines.", max_length=65536)}
        | {
            "vcl" + hook.title().replace("_", ""): Code(f"Runs in `vcl_{hook}`.", max_length=65536)
            for hook in _HOOKS.split()
        }
        | {"vclRecvRouting": Code("Runs ahead of `vclRecv`, but not for PURGE and BAN.", max_length=65536, since=3)},
    ),
    fullOverride=Code("The whole VCL, as it is."),
    template=Code("A template for the whole VCL."),
    configMap=Object("VCL and templates in several files.", optional=True).of(
        name=object_name("A ConfigMap in the cache's namespace.", required=True),
        entrypoint=Text("The key to start from.", required=True, pattern=r"[-\w.]+", hint="a file's name"),
    ),
    syntax=Text("The templates' language. Detected when absent.", choices=("jinja", "go")),
    dialect=Text("Whose data a Go template expects. Detected when absent.", choices=DIALECTS),
    delimiters=Object(
        "What encloses a template's expressions. Detected when absent.",
        {side: Text(f"The {side} one.", required=True, max_length=8) for side in ("left", "right")},
        optional=True,
    ),
    values=List(
        "Data for templates. Each entry gives one of `configMap`, `secret` and `file`.",
        Object().of(
            name=Text("Its name in templates.", required=True, pattern=r"[-\w.]+", hint="a plain name"),
            configMap=object_name("A ConfigMap. Each key's value is read as YAML."),
            secret=object_name("A Secret. Each key's value is text, unless it is a JSON or YAML structure."),
            file=Text("A YAML file under one of `pod.volumeMounts`.", pattern="/.+", hint="a full path"),
        ),
    ),
    canary=Object("Try a change on one pod first, and roll it back if that pod's errors rise.").of(
        enabled=_switch("Turns it on. Pods then take an edit of a ConfigMap only by way of the canary."),
        duration=Duration("How long the pod is watched.", default="30s", minimum=1, maximum=3000),
        maxErrorRatio=Number(
            "How far the pod's share of failed requests may rise above its earlier share, or the other pods'.",
            default=0.05,
            maximum=1,
        ),
    ),
)


def _token(doc: str) -> Object:
    return Object(doc, optional=True).of(
        name=object_name("The Secret.", required=True), key=Text("Its key.", default="token")
    )


def _url(doc: str) -> Text:
    hint = "an http or https URL in ASCII, with no user or password"
    return Text(
        doc, required=True, pattern=r"https?://([-\w.]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?([/?][!-~]*)?", hint=hint
    )


def _cdn(doc: str, identifier: str) -> Object:
    everything = _switch("Empty all of it, for other sites too, where all of this cache's pages have to go.")
    given = Text("Its id.", required=True, pattern="[A-Za-z0-9]+", hint="an id of letters and digits", max_length=64)
    return Object(doc, {identifier: given, "purgeEverything": everything}, optional=True)


_TARGET = Object().of(
    name=short_name("For the status and the metrics.", required=True),
    shellac=Object("Another Shellac.", optional=True).of(url=_url("That of its `NAME-invalidation`.")),
    webhook=Object("A program of your own.", optional=True).of(
        url=_url("Where the JSON is posted."),
        tagHeader=header_name("The header in which its cache reads a page's tags.", max_length=100),
    ),
    cloudflare=_cdn("A zone.", "zoneId"),
    fastly=_cdn("A service.", "serviceId"),
    tokenSecretRef=_token("The token that the target demands."),
)
_SOURCES = List(
    "Who may send it. Empty means private addresses, and the cluster's pods that the cache can tell.", Cidr()
)
_INVALIDATION = Object("What `NAME-invalidation` accepts.").of(
    purge=Object("`PURGE /path`.").of(
        enabled=_switch("Accept it.", True),
        soft=_switch("Expire the object and keep it for grace, instead of removing it."),
        allowedSources=_SOURCES,
        hosts=List("The same as `invalidation.hosts`.", host_and_port(), since=3),
    ),
    ban=Object("Bans by expression.").of(
        enabled=_switch("Accept them.", True),
        allowedSources=_SOURCES,
        rateLimitPerMinute=Integer("Bans past this get 429. 0 means no limit."),
    ),
    xkey=Object("Purges by surrogate key.").of(
        enabled=_switch("Accept them.", True),
        softPurge=_switch("Expire the objects and keep them for grace, instead of removing them."),
        allowedSources=_SOURCES,
    ),
    broadcast=Object("Repeat any other request to every pod, for VCL that invalidates by itself.").of(
        enabled=_switch("Turns it on."), allowedSources=_SOURCES
    ),
    onWrite=Boolean(
        "A successful POST, PUT, PATCH, DELETE or other unsafe request purges its URL, its Location and its "
        "Content-Location on every pod, before the client sees the response. Any visitor who can POST can then "
        "purge.",
        default=False,
        since=2,
    ),
    whenCutOff=Text(
        "What a pod does while it may be missing invalidations: send every request to the origin, do that but "
        "serve from its cache if the origin fails, or go on serving. The last two can serve a purged page.",
        choices=("pass", "staleIfError", "serve"),
        default="pass",
        since=2,
    ),
    profiles=List("The clients whose requests are understood.", Text(choices=PROFILES)),
    hosts=List(
        "The site's hosts, for clients that send the proxy's name as Host.",
        host_and_port(),
    ),
    rateLimitPerMinute=Integer("Requests of any kind past this get 429. 0 means no limit."),
    tokenSecretRef=_token("Demand this Bearer token."),
    forward=List(
        "The caches that get every invalidation too. Each has `shellac`, `webhook`, `cloudflare` or `fastly`.",
        _TARGET,
        unique="name",
        max_items=10,
        since=3,
    ),
    viaTraffic=Object("Accept invalidations on `NAME-traffic` too.").of(
        enabled=_switch("Turns it on."),
        allowedSources=List("Who may send them. Required. See `trustedProxies`.", Cidr()),
    ),
)

_STALE = Object(
    "Serving expired pages while the origin is unreachable, times out or answers 5xx.", optional=True, since=2
).of(
    ifError=Duration(
        "How long after its expiry a page is kept for that: 24h by default. A response's own `stale-if-error` "
        "takes precedence.",
        maximum=365 * 86400,
    ),
    overrideOrigin=Boolean(
        "Also keep responses that forbid stale use with `must-revalidate`, `proxy-revalidate` or `s-maxage`. "
        "True by default if you set `ifError` or a preset other than `api`."
    ),
    timeout=Duration(
        "How long a visitor waits for the origin when there is an expired page to serve: 5s by default.",
        minimum=0.1,
        maximum=3600,
    ),
)

_CONTAINER: dict[str, Field] = {
    "securityContext": Raw("Replaces the fields that it gives."),
    "volumeMounts": List(
        "Of `pod.volumes` and claims; or `shellac-workdir`, read-only, for Varnish's own tools.",
        Raw().of(name=short_name("The volume.", required=True)),
    ),
}
_POD = Object("Passed on to the pods. A change restarts them, one at a time.").of(
    annotations=_annotations("As in a pod."),
    labels=labels("As in a pod."),
    nodeSelector=labels("As in a pod."),
    tolerations=List("As in a pod.", Raw()),
    affinity=Raw("As in a pod."),
    podAntiAffinity=Object("Keeps the pods apart. Give this or `affinity.podAntiAffinity`.", optional=True).of(
        type=Text(
            "`none` also takes away the default spreading.",
            choices=("preferred", "required", "none"),
            default="preferred",
        ),
        topologyKey=replace(_LABEL_KEY, doc="The nodes' label.", default="kubernetes.io/hostname"),
        weight=Integer("For `preferred`.", default=100, minimum=1, maximum=100),
    ),
    topologySpreadConstraints=List("Replaces the default, which prefers different nodes and zones.", Raw()),
    priorityClassName=object_name("As in a pod."),
    imagePullSecrets=List("As in a pod.", Object().of(name=object_name("The Secret.", required=True))),
    platformAssignsIds=_switch(
        "Leave out the UID, GID and fsGroup, for a platform that assigns them, as OpenShift does."
    ),
    volumes=_named("As in a pod."),
    volumeMounts=List(
        "For the `varnish` container.",
        Raw().of(
            name=short_name("One of `pod.volumes` or `volumeClaimTemplates`.", required=True),
            mountPath=Text("Where it appears.", required=True, pattern="/.*", hint="a full path"),
        ),
        unique="mountPath",
    ),
    env=List(
        "For the `varnish` and `agent` containers, and so for templates.",
        Raw().of(
            name=Text("The variable.", required=True),
            value=Scalar("Its value.", multiline=True, max_length=128 * 1024),
        ),
        unique="name",
    ),
    envFrom=List("Likewise.", Raw()),
    initContainers=_named("As in a pod, with Shellac's security context as the default.", **_CONTAINER),
    sidecars=_named("More containers, with Shellac's security context as the default.", **_CONTAINER),
)

_LOCALITY = ("Cluster", "Local")
# These go into the Service's spec as they are.
SERVICE_SPEC: dict[str, Field] = {
    "externalTrafficPolicy": Text("As in a Service. `Local` keeps the clients' addresses.", choices=_LOCALITY),
    "internalTrafficPolicy": Text("As in a Service.", choices=_LOCALITY),
    "healthCheckNodePort": port("For a LoadBalancer whose `externalTrafficPolicy` is `Local`."),
    "allocateLoadBalancerNodePorts": Boolean("False for a load balancer that sends straight to the pods."),
    "loadBalancerClass": Text("Which controller provides the load balancer. Kubernetes refuses to change it."),
    "loadBalancerIP": Text("The address to ask for, where the provider still reads this field."),
    "loadBalancerSourceRanges": List("The clients that the load balancer admits. Empty means anyone.", Cidr()),
    "ipFamilyPolicy": Text(
        "As in a Service, which keeps its last value when you remove this.",
        choices=("SingleStack", "PreferDualStack", "RequireDualStack"),
    ),
    "ipFamilies": List(
        "As in a Service. Kubernetes refuses to change the first.", Text(choices=("IPv4", "IPv6")), max_items=2
    ),
    "sessionAffinity": Text("As in a Service.", choices=("None", "ClientIP")),
    "trafficDistribution": Text("As in a Service, such as `PreferClose`."),
}
_SERVICE = Object("The Service `NAME-traffic`.").of(
    type=Text("Its type.", choices=("ClusterIP", "NodePort", "LoadBalancer"), default="ClusterIP"),
    annotations=_annotations("Its annotations."),
    labels=labels("More labels for it."),
    port=port("Its port for HTTP.", default=8080),
    nodePort=port("The node port for that."),
    metricsPort=port("Also offer the metrics, on this port."),
    metricsNodePort=port("The node port for that."),
    **SERVICE_SPEC,
)

_MONITORING = Object("Metrics are always served. These fields add objects for Prometheus and Grafana.").of(
    enabled=_switch("The default of `serviceMonitor.enabled`."),
    port=port("Where the agent serves `/metrics`.", default=9090),
    serviceMonitor=Object("A ServiceMonitor.").of(
        enabled=Boolean("Create it."),
        interval=Duration("The time between scrapes.", minimum=1),
        labels=labels("Its labels."),
        namespace=short_name("Where to create it.", inert="it is created beside the cache"),
    ),
    prometheusRules=Object("Alerts.").of(
        enabled=_switch("Create them."),
        labels=labels("Their labels."),
        lowHitRatio=Object(
            "When `VinylCacheLowHitRatio` fires.",
            {
                "threshold": Number("The hit ratio that is too low.", default=0.3, minimum=0.001, maximum=1),
                "for": Duration("How long it has to last.", default="30m"),
            },
        ),
    ),
    dashboard=Object("A ConfigMap with a Grafana dashboard.").of(
        enabled=_switch("Create it."),
        title=Text("The dashboard's title."),
        datasource=Text("The name of Grafana's Prometheus data source."),
        labels=labels("The ConfigMap's labels."),
        namespace=short_name("Where to create it.", inert="it is created beside the cache"),
    ),
    exporter=Object("A third container, `exporter`, that serves the metrics on a port of its own.").of(
        enabled=_switch("Add it."),
        port=port("Its port.", default=9131),
        resources=resources("Its requests and limits."),
        image=Raw("Another exporter.", inert="the agent's image serves the same metrics"),
    ),
)

SPEC = Object("A Varnish cache.", required=True).of(
    replicas=Integer("The number of pods. Not used with `autoscaling`.", default=1, maximum=1000),
    image=_image(
        "A stock Varnish image, 7.6 or later. The default is the installation's setting, else "
        "`docker.io/library/varnish:9.0`."
    ),
    flavor=Text("Varnish, or its fork Vinyl Cache. It chooses the image unless `image` does.", choices=FLAVORS),
    version=Scalar(
        "The release, such as `9.1.0`. Likewise.",
        pattern=r"[0-9]{1,2}(\.[0-9]{1,3}){0,2}",
        hint="a release such as 9.1.0",
    ),
    imagePullPolicy=Text("For Shellac's containers.", choices=("Always", "IfNotPresent", "Never")),
    resources=resources("For the `varnish` container. Storage is sized from its memory."),
    paused=_switch("Change nothing until this is false again. The pods go on following endpoints."),
    backends=List("The origins.", _BACKEND, unique="name", max_items=200),
    director=_director("How each backend chooses among its endpoints.", optional=False),
    cluster=Object("Sharding between the pods.").of(
        enabled=_switch("Keep each object on one pod, so that it is fetched once for the whole cache."),
        peerRouting=Object("How.").of(type=Text("The algorithm.", choices=("shard",), default="shard")),
        hotCopies=Object("Copies of other pods' popular objects.").of(
            size=Size("Their memory on each pod; 0 for none. By default a tenth of the malloc storage.")
        ),
        retry=_fetch_retry(
            "How many, when a page's owner is silent: 1 by default. The last goes to the origin, so with 0 the "
            "request fails."
        ),
    ),
    storage=List(
        "Where objects are kept. By default, memory sized from `resources`.",
        Object().of(
            name=_identifier("Its name in VCL. `Transient` sizes Varnish's storage for passing objects."),
            type=Text("Memory, or a file.", choices=("malloc", "file"), required=True),
            size=Size("Required for a file. Memory with no size shares what is left.", minimum=MIB),
            path=Text(
                "The file. By default it gets an emptyDir, and the pod asks for that much of the node's disk.",
                pattern="/[^,]+",
                hint="a full path with no comma",
            ),
        ),
        unique="name",
        max_items=32,
    ),
    volumeClaimTemplates=List(
        "As in a StatefulSet.",
        Raw().of(
            metadata=Raw("As in a claim.", required=True).of(name=short_name("Its name.", required=True)),
            spec=Raw("As in a claim.", required=True),
        ),
    ),
    persistentVolumeClaimRetentionPolicy=Object(
        "What becomes of the claims of `volumeClaimTemplates`, as in a StatefulSet.", optional=True
    ).of(
        whenDeleted=Text("When the cache is removed.", choices=("Retain", "Delete"), default="Retain"),
        whenScaled=Text("When a scale-down removes their pod.", choices=("Retain", "Delete"), default="Retain"),
    ),
    varnishParameters=Map(
        "varnishd's parameters. Those that can run code are refused.",
        Scalar(),
        key=Text(pattern="[a-z][a-z0-9_]*", hint="a parameter's bare name: lower-case letters, digits and _"),
    ),
    varnishArgs=List("varnishd's arguments as they are: `-p`, `-s`, `-t`, `-l`, `-h` and `-r`.", Scalar()),
    preset=Text("Cookie and query handling, and invalidation, for one application.", choices=PRESETS),
    plone=plone_site("With `preset: plone`: serves one site at `/`, through Zope's VirtualHostMonster."),
    rules=List("What to do with which requests. Every rule that matches applies, in order.", RULE, max_items=1500),
    trustedProxies=List(
        "The proxies in front of the cache, whose `X-Forwarded-For` gives the client's address. Without them, "
        "that is the address of the connection.",
        Cidr(),
        since=2,
    ),
    tls=_TLS,
    cacheStatus=Object("The response header `Cache-Status`, which says what the cache did.", since=2).of(
        enabled=_switch("Send it.", True), showPods=_switch("Name the pods that handled the request.")
    ),
    stale=_STALE,
    errorPage=_page("What visitors get when the origin fails and nothing is cached.", since=2),
    maintenance=Object("What `shellac maintenance on` does.", optional=True, since=2).of(
        page=_page("What visitors get for a page that is not cached. By default `errorPage`."),
        allowedSources=List("Clients whose requests all go to the origin meanwhile.", Cidr()),
    ),
    esi=Object("Edge Side Includes.").of(enabled=_switch("Process responses that ask for it.")),
    vcl=_VCL,
    invalidation=_INVALIDATION,
    proxyProtocol=Object("A second listener that speaks the PROXY protocol.").of(
        enabled=_switch("Turns it on."), port=port("Its port, on the pod and the Service.", default=8081)
    ),
    zoneRouting=Object("Prefer endpoints in the pod's own zone.").of(
        type=Text("How.", choices=("disabled", "auto", "thresholds"), default="disabled"),
        thresholds=List(
            "Weights for the type `thresholds`.",
            Object().of(
                local=Integer("The weight of an endpoint in this zone.", required=True),
                remote=Integer("The weight of any other.", required=True),
                threshold=Integer("The percentage of local endpoints.", required=True, maximum=100),
            ),
        ),
    ),
    debounce=Object("Endpoint changes.").of(duration=Duration("How long to collect them.", default="0s", maximum=300)),
    retry=Object("How an agent retries a load that failed for a passing reason.").of(
        maxAttempts=Integer("After this many, every pause is `backoffMax`.", default=3, minimum=1),
        backoffBase=Duration("The first pause, which then doubles.", default="1s", minimum=0.001),
        backoffMax=Duration("The longest pause.", default="30s", minimum=0.001),
    ),
    drain=Object("How a pod stops.").of(
        delay=Duration("How long it still takes new connections.", default="5s", maximum=3600),
        timeout=Duration("How long requests in flight then have to finish.", default="30s", maximum=3600),
    ),
    warmup=Object("What a new pod loads before it is Ready.").of(
        fromPeers=_switch("Take its share of the objects from the other pods.", True),
        urls=List("URLs to request.", Text(pattern=r"(https?://|/)\S*", hint="a URL or a path")),
        timeout=Duration("How long that may take.", default="30s", maximum=3600),
    ),
    service=_SERVICE,
    ingress=Object("An Ingress in front of `NAME-traffic`.").of(
        enabled=_switch("Create it."),
        className=object_name("Its `ingressClassName`."),
        annotations=_annotations("Its annotations."),
        hosts=List("Its hosts. Empty means any.", Text(pattern=rf"(\*\.)?{HOST}", hint="a host")),
        tls=List("As in an Ingress.", Raw()),
    ),
    httpRoute=Object("A Gateway API route to `NAME-traffic`.").of(
        enabled=_switch("Create it."),
        parentRefs=List("The Gateways, as in an HTTPRoute. Required.", Raw()),
        hostnames=List("As in an HTTPRoute.", Text(pattern=rf"(\*\.)?{HOST}", hint="a host")),
    ),
    networkPolicy=Object("Who may connect to the pods. Their ports for each other are closed to everyone else.").of(
        enabled=_switch("Create the policies.", True),
        trafficFrom=List("Peers, as in a NetworkPolicy, for traffic. Empty means anyone.", Raw()),
        invalidationFrom=List(
            "Likewise for invalidations. Empty means the namespaces of the cache and of its backends, and "
            "`allowedSources`; or every pod, where a token or `allowedSources` guards each kind.",
            Raw(),
        ),
        agentFrom=List("Likewise for metrics and the agent's API. Include the operator.", Raw()),
        mesh=Text(
            "Opens the port of this mesh's tunnel to every pod. The mesh's own policies then guard the other ports.",
            choices=("linkerd", "istio-ambient"),
        ),
    ),
    pod=_POD,
    podDisruptionBudget=Object("By default one pod at a time may be evicted.").of(
        enabled=_switch("Create the budget.", True),
        minAvailable=Count("As in a PodDisruptionBudget."),
        maxUnavailable=Count("Likewise. Give one of the two."),
    ),
    autoscaling=Object("A HorizontalPodAutoscaler, which then decides the number of pods.").of(
        enabled=_switch("Create it."),
        minReplicas=Integer("The fewest pods.", default=2, minimum=1),
        maxReplicas=Integer("The most pods.", default=10, minimum=1),
        targetCPUUtilizationPercentage=Integer("Of `resources.requests.cpu`.", default=70, minimum=1),
        metrics=List("As in a HorizontalPodAutoscaler. Replaces the CPU target.", Raw()),
        behavior=Raw("Likewise. By default, load has to last for 2 minutes, and one pod a minute is removed at most."),
    ),
    updateStrategy=Object("How pods are replaced when a change needs that.").of(
        type=Text(
            "One after the other, with a pause between them, or when you delete them.",
            choices=("RollingUpdate", "DelayedRollingUpdate", "OnDelete"),
            default="RollingUpdate",
        ),
        rollingUpdate=Object("For `RollingUpdate`.").of(
            partition=Integer("Pods with a lower number are left as they are.")
        ),
        delayedRollingUpdate=Object("For `DelayedRollingUpdate`.").of(
            delaySeconds=Integer("How long a new pod is Ready before the next goes.", default=60)
        ),
    ),
    agent=Object("The `agent` container.").of(
        image=_image("Replaces the installation's setting. It has to be the same version of Shellac."),
        resources=resources("Its requests and limits."),
        tokenRevision=Scalar("Any change of this text replaces the agents' token, with no restart."),
    ),
    logging=Object("Logs go to each container's output.").of(
        level=Text("The agent's level.", choices=("debug", "info", "warning", "error"), default="info"),
        format=Text("The agent's format.", choices=("json", "text"), default="json"),
        accessLog=Object("A container `access-log` that runs varnishncsa.").of(
            enabled=_switch("Add it."),
            format=Text(
                "`json`, or as for `varnishncsa -F`. By default its own, followed by the outcome and the microseconds."
            ),
            resources=resources("Its requests and limits."),
        ),
    ),
    monitoring=_MONITORING,
    tracing=Object("A container `tracer` that exports OpenTelemetry spans.").of(
        enabled=_switch("Add it."),
        serviceName=Text("The spans' `service.name`. By default the cache's name."),
        sampleRatio=Number("The share that is traced of the requests with no `traceparent`.", default=1, maximum=1),
        otlp=Object("The collector.").of(
            endpoint=Text(
                "Its host and port. Required.",
                pattern=r"([-A-Za-z0-9._]+|\[[0-9a-fA-F:]+\]):[0-9]{1,5}",
                hint="HOST:PORT, with no scheme or path",
            ),
            protocol=Text("The transport.", choices=("grpc", "http/protobuf"), default="grpc"),
            insecure=_switch("Use no TLS."),
        ),
        resources=resources("Its requests and limits."),
    ),
)
