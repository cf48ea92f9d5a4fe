"""The formats of the access log. access_log.vcl.j2 gives it the fields client, outcome and reason."""

CLIENT = "%{VCL_Log:client}x"
PLAIN = '%h %l %u %t "%r" %s %b "%{Referer}i" "%{User-agent}i" %{VCL_Log:outcome}x %D'
JSON = (
    '{"time":"%{%Y-%m-%dT%H:%M:%S}t.%{msec_frac}t%{%z}t","client":"%h","method":"%m","host":"%{Host}i","path":"%U",'
    '"query":"%q","protocol":"%H","status":%s,"bytes":%b,"microseconds":%D,"outcome":"%{VCL_Log:outcome}x",'
    '"reason":"%{VCL_Log:reason}x","referer":"%{Referer}i","userAgent":"%{User-Agent}i"}'
)


def is_json(pattern: str) -> bool:
    return pattern.lstrip().startswith("{")
