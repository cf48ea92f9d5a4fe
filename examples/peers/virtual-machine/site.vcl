sub site_recv {
    set req.url = std.querysort(req.url);
    if (req.url ~ "^/admin") {
        return (pass);
    }
    if (req.http.Cookie !~ "session=") {
        unset req.http.Cookie;
    }
}
