"""A Django site in one file. The guide's settings and views are in guide_settings.py and guide_views.py."""

import os
from types import SimpleNamespace

import guide_settings
from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.middleware.csrf import get_token
from django.urls import path
from django.utils.translation import get_language

settings.configure(
    SECRET_KEY="only-for-tests",
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    LANGUAGES=[("en", "English"), ("de", "German")],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db"}},
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions"],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.locale.LocaleMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    **{name: value for name, value in vars(guide_settings).items() if name.isupper()},
)
application = get_wsgi_application()
call_command("migrate", verbosity=0)

import guide_views  # noqa: E402  # These need the settings.
from django.contrib.auth import login, models  # noqa: E402

articles = {1: "First edition"}
guide_views.render_article = lambda request, pk: HttpResponse(f"{articles[pk]} in {get_language()} for {request.user}")


@guide_views.cache_control(s_maxage=3600)
def form(request):
    """It is careless: a page with a token should have no lifetime."""
    if request.method == "GET":
        return HttpResponse(get_token(request))
    if request.POST.get("password") == os.environ["PASSWORD"]:
        login(request, models.User.objects.get_or_create(username="the-editor")[0])
    if request.user.is_authenticated and "text" in request.POST:
        articles[1] = request.POST["text"]
        guide_views.article_saved(SimpleNamespace(pk=1))
    return HttpResponse()


urlpatterns = [path("articles/<int:pk>", guide_views.article), path("form", form)]
