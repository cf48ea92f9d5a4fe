"""Drupal 8 and later. It starts a session only for a user who needs one, so the session cookie decides."""

from .application import STATIC_EXTENSION, Application

APPLICATION = Application(
    profile="drupal",
    session_cookies=("SESS*", "SSESS*", "NO_CACHE", "SimpleSAML*"),
    private_paths=(
        r"^(?:/index\.php)?(?:/[a-z]{2}(?:-[a-z]+)?)?"  # a language's prefix
        r"/(?:admin|user|batch|cron|session/token|system/files|cart|checkout"
        r"|(?:core/)?(?:update|install|authorize|rebuild|cron)\.php)(?:/|$)"
    ),
    static_paths=STATIC_EXTENSION,
    language_cookies=("language",),
)
