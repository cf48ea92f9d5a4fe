backend web1 { .host = "192.0.2.11"; .port = "8080"; }
backend web2 { .host = "192.0.2.12"; .port = "8080"; }

sub vcl_init {
    new app = directors.round_robin();
    app.add_backend(web1);
    app.add_backend(web2);
}
