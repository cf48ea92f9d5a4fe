"""WordPress, with WooCommerce. Paths are matched at any depth, for a site in a folder or a network of sites."""

from .application import DROP_COOKIES, SITE_SNIPPETS, Application

_ACTIONS = r"""# These parameters make a GET do something, or show what is not published.
sub vcl_req_cookie {
    if (req.url ~ "[?&](?:preview|_wpnonce|rest_route|unapproved|add-to-cart|wc-ajax|wc-api)=") {
        return (pass);
    }
    # Everyone who has seen the login form keeps the test cookie, and it changes no page.
    if (req.http.Cookie ~ "(?:^|;)\s*wordpress_(?!test_cookie=)") {
        return (pass);
    }
}
"""

APPLICATION = Application(
    profile="wordpress",
    session_cookies=(
        *("wordpress_logged_in_*", "wordpress_sec_*", "wp-postpass_*", "comment_author_*"),
        *("wp_woocommerce_session_*", "woocommerce_items_in_cart", "PHPSESSID"),
    ),
    private_paths=(
        r"/(?:wp-admin|wp-json|wp-(?:login|cron|signup|activate)\.php|xmlrpc\.php|cart|checkout|my-account|wc-api)(?:/|$)"
    ),
    snippets=SITE_SNIPPETS | {"header": _ACTIONS + DROP_COOKIES},
)
