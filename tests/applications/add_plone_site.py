"""For `zconsole run`, in Plone's own environment: a Classic site with the REST API and an editor."""

import os

import transaction
from AccessControl.SecurityManagement import newSecurityManager
from Products.CMFPlone.factory import addPloneSite
from zope.component.hooks import setSite

root = globals()["app"]
newSecurityManager(None, root.acl_users.getUser("admin").__of__(root.acl_users))
site = addPloneSite(root, "Plone", distribution_name="classic", setup_content=False)
setSite(site)
for profile in ("plone.restapi:default", "plone.app.caching:default"):
    site.portal_setup.runAllImportStepsFromProfile(f"profile-{profile}")
site.acl_users.userFolderAddUser("the-editor", os.environ["PASSWORD"], ["Member", "Site Administrator"], [])
transaction.commit()
