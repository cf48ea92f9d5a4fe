"""Drupal 8 and later. It starts a session only for a user who needs one, so the session cookie decides."""

from .application import STATIC_EXTENSION, Application

_PRIVATE_ROUTES = "admin|user|batch|cron|session/token|system/files|cart|checkout"
_FOLDERS_OF_FILES = "core|modules|themes|profiles|libraries|sites"

APPLICATION = Application(
    profile="drupal",
    session_cookies=("SESS*", "SSESS*", "NO_CACHE", "SimpleSAML*"),
    private_paths=(
        r"^(?:/index\.php)?(?:/[a-z]{2}(?:-[a-z]+)?)?"  # a language's prefix
        rf"/(?:{_PRIVATE_ROUTES}|(?:core/)?(?:update|install|authorize|rebuild|cron)\.php)(?:/|$)"
    ),
    # The site may be in a folder. So a path is no file's if a route or a script comes ahead of Drupal's own folders.
    static_paths=(
        rf"^(?=.*{STATIC_EXTENSION})(?!(?:/(?!(?:{_FOLDERS_OF_FILES})/)[^/]*+)*"
        rf"/(?:{_PRIVATE_ROUTES}|system/temporary|[^/]*\.php)/)"
    ),
    language_cookies=("language",),
)
