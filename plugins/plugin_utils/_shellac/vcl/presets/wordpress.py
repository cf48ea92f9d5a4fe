"""WordPress, with WooCommerce. Paths are matched at any depth, for a site in a folder or a network of sites."""

from ..matching import CLIMBS, PATH
from .application import STATIC_EXTENSION, Application

# Not a path that goes on behind a script's name, as in /index.php/a.css.
_STATIC = rf"^(?!.*\.php/).*{STATIC_EXTENSION}"

_ACTIONS = rf"""# These parameters make a GET do something, or show what is not published.
if (req.url ~ "[?&](?:preview|_wpnonce|rest_route|unapproved|add-to-cart|wc-ajax|wc-api)=") {{
    return (pass);
}}
# Everyone who has seen the login form keeps the test cookie, and it changes no page.
if (req.http.Cookie ~ "(?:^|;)\s*wordpress_(?!test_cookie=)" && ({CLIMBS} || {PATH} !~ "{_STATIC}")) {{
    return (pass);
}}
"""

APPLICATION = Application(
    profile="wordpress",
    session_cookies=(
        *("wordpress_logged_in_*", "wordpress_sec_*", "wp-postpass_*", "comment_author_*"),
        *("wp_woocommerce_session_*", "woocommerce_items_in_cart", "woocommerce_cart_hash", "PHPSESSID"),
        *("wp-resetpass-*", "edd_session_*", "edd_items_in_cart"),
    ),
    private_paths=(
        r"/(?:wp-admin(?!/(?:css|js|images)/[^.]+(?:\.min)?\.(?:css|js|png|gif|svg)$)|wp-json"
        r"|wp-(?:login|cron|signup|activate)\.php|xmlrpc\.php|cart|checkout|my-account|wc-api)(?:/|$)"
    ),
    static_paths=_STATIC,
    # Polylang, WPML, TranslatePress and qTranslate.
    language_cookies=(
        *("pll_language", "wp-wpml_current_language", "_icl_current_language", "trp_language"),
        "qtrans_front_language",
    ),
    types_without_lifetime=("text/", "application/rss+xml", "application/atom+xml", "application/xml"),
    snippets={"vclReqCookie": _ACTIONS},
)
