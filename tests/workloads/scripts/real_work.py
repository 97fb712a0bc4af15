"""usage: real_work.py django|pandas|mypy SECONDS [EDGES_FILE]

Repeats a piece of real work, and prints the time at which each round ends. With a file, it writes
there which function it has seen call which.

"real_work.py serve WORKERS" serves Django's page instead. It prints the address, and ends with its
input.
"""

import inspect
import io
import json
import os
import signal
import sys
import tempfile
import time

PAGE = """{% for book in books %}<tr><td>{{ book.title|title }}</td>
{% if book.pages > 120 %}<td>{{ book.pages|add:1 }}</td>{% endif %}</tr>{% endfor %}"""

urlpatterns = []


def make_application():
    """A request goes through the usual middleware, the ORM and a template."""
    import django
    from django.conf import settings

    settings.configure(
        ROOT_URLCONF=__name__, SECRET_KEY="benchmark", ALLOWED_HOSTS=["*"],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
        TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
        MIDDLEWARE=["django.middleware.security.SecurityMiddleware",
                    "django.middleware.common.CommonMiddleware",
                    "django.middleware.csrf.CsrfViewMiddleware",
                    "django.middleware.http.ConditionalGetMiddleware",
                    "django.middleware.clickjacking.XFrameOptionsMiddleware"])
    django.setup()

    from django import db, http, template, urls
    from django.core.handlers.wsgi import WSGIHandler

    class Book(db.models.Model):
        title = db.models.CharField(max_length=80)
        pages = db.models.IntegerField()

        class Meta:
            app_label = "library"

    with db.connection.schema_editor() as editor:
        editor.create_model(Book)
    Book.objects.bulk_create(Book(title=f"the book of {n}", pages=n) for n in range(300))
    page = template.engines["django"].from_string(PAGE)

    def list_books(request, least):
        books = Book.objects.filter(pages__gte=least).order_by("title")[:20]
        return http.HttpResponse(page.render({"books": books}, request))

    urlpatterns.append(urls.path("books/<int:least>/", list_books))
    return WSGIHandler()


def use_django():
    application = make_application()

    def check_status(status, _headers):
        assert status.startswith("200"), status

    def request():
        b"".join(application({"REQUEST_METHOD": "GET", "PATH_INFO": "/books/100/",
                              "SERVER_NAME": "localhost", "SERVER_PORT": "80",
                              "wsgi.url_scheme": "http", "wsgi.input": io.BytesIO()},
                             check_status))
    return request


def use_pandas():
    import numpy
    import pandas

    numbers = numpy.random.default_rng(1)
    sales = pandas.DataFrame({"shop": numbers.integers(50, size=5000),
                              "price": numbers.random(5000)})
    shops = pandas.DataFrame({"shop": range(50), "town": [f"town {n % 7}" for n in range(50)]})

    def summarize():
        joined = sales.merge(shops, on="shop")
        joined["band"] = joined.price.map(lambda price: int(price * 4))
        joined.groupby(["town", "band"]).price.agg(["mean", "max"]).to_csv()
    return summarize


def use_mypy():
    from mypy import api

    def check():
        with tempfile.TemporaryDirectory() as cache:
            api.run(["--strict", f"--cache-dir={cache}", "-c", "import json"])
    return check


def note_edges(edges):
    def name(frame):
        return f"{frame.f_code.co_qualname} ({os.path.basename(frame.f_code.co_filename)})"

    def note(frame, event, _argument):
        if event == "call" and frame.f_back:
            edges.add((name(frame.f_back), name(frame)))

            # The call that only makes a generator has no event, so its caller is not known.
            if frame.f_code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE):
                edges.add(("", name(frame)))
    return note


def work(kind, seconds):
    one_round = {"django": use_django, "pandas": use_pandas, "mypy": use_mypy}[kind]()
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        one_round()
        print(time.monotonic(), flush=True)


def serve(worker_count):
    from wsgiref import simple_server

    simple_server.WSGIRequestHandler.log_message = lambda *_: None
    server = simple_server.make_server("127.0.0.1", 0, make_application())
    workers = [os.fork() or server.serve_forever() for _ in range(worker_count)]
    print(f"http://127.0.0.1:{server.server_port}/books/100/", flush=True)
    sys.stdin.read()
    for worker in workers:
        os.kill(worker, signal.SIGTERM)


def main():
    if sys.argv[1] == "serve":
        serve(int(sys.argv[2]))
        return
    edges = set()
    if len(sys.argv) > 3:
        sys.setprofile(note_edges(edges))
    work(sys.argv[1], float(sys.argv[2]))
    sys.setprofile(None)
    if len(sys.argv) > 3:
        with open(sys.argv[3], "w") as file:
            json.dump(sorted(edges), file)


main()
