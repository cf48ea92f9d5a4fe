"""Drives the real invalidation clients, in a process of their own: Zope and Django both keep global state.

python -m tests.support.cms_clients CLIENT PROXY ARGUMENT
"""

import sys


def plone_purge(proxy, paths):
    from plone.cachepurging.purger import DefaultPurger
    from plone.cachepurging.utils import getURLsToPurge

    for path in paths:
        for url in getURLsToPurge(path, [proxy]):
            status, _, error = DefaultPurger().purgeSync(url)
            assert status == 200, (url, status, error)


def plone(proxy, path):
    """Once as it is, and once as Plone rewrites it under virtual hosting."""
    from plone.cachepurging.interfaces import ICachePurgingSettings
    from plone.cachepurging.rewrite import DefaultRewriter
    from plone.registry import Registry
    from plone.registry.fieldfactory import persistentFieldAdapter
    from plone.registry.interfaces import IRegistry
    from zope.component import provideAdapter, provideUtility

    provideAdapter(persistentFieldAdapter)
    provideUtility(registry := Registry(), IRegistry)
    registry.registerInterface(ICachePurgingSettings)
    registry.forInterface(ICachePurgingSettings).virtualHosting = True
    parts = ("https://virtual.example.com", "news", "page")
    request = {"VIRTUAL_URL": "/".join(parts), "VIRTUAL_URL_PARTS": parts, "VirtualRootPhysicalPath": ("", "Plone")}
    plone_purge(proxy, [path, *DefaultRewriter(request)(path)])


def purge_by_id(proxy, uuid):
    from collective.purgebyid.purge import UuidPurgePath
    from plone.uuid.adapter import attributeUUID
    from plone.uuid.interfaces import ATTRIBUTE_NAME, IAttributeUUID
    from zope.component import provideAdapter
    from zope.interface import implementer

    provideAdapter(attributeUUID)
    content = implementer(IAttributeUUID)(type("Content", (), {ATTRIBUTE_NAME: uuid}))()
    plone_purge(proxy, UuidPurgePath(content).getAbsolutePaths())


def wagtail(proxy, url):
    from django.conf import settings

    settings.configure()
    from wagtail.contrib.frontend_cache.backends import HTTPBackend

    HTTPBackend({"LOCATION": proxy}).purge(url)


if __name__ == "__main__":
    {"plone": plone, "purge_by_id": purge_by_id, "wagtail": wagtail}[sys.argv[1]](*sys.argv[2:])
