"""MediaWiki. Its cookies start with the wiki's name. It gives a lifetime only to the URLs that it will purge."""

from .application import STATIC_EXTENSION, Application

APPLICATION = Application(
    # The cookie that ends in UserName outlasts a logout, and changes no page.
    session_cookies=("*_session", "*Session", "*Token", "*UserID", "UseCDNCache", "*cpPosIndex"),
    language_cookies=("*language", "mf_useformat", "stopMobileRedirect"),
    # The title of a file's page ends like the file, so only the folder tells them apart.
    static_paths=rf"^(?:/w|/mediawiki)?/(?:load\.php$|(?:resources|skins|extensions|images)/(?!.*\.php/).*{STATIC_EXTENSION})",
)
