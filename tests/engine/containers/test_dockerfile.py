import pytest
from msgspec.structs import astuple

from tests.support.containers import CELERY, QUEUE, container, files_for, reviewed, tree
from tests.support.engine import read

WORKER = f"#!/bin/sh\nexec {CELERY}\n"
STAGES = """
    ARG PHP=8.4
    ARG VARIANT=cli
    FROM php:${PHP}-${VARIANT} AS base
    ARG PHP
    ENV VERSION=$PHP GREETING="two words"
    ENV OLD style of line

    FROM base AS Worker
    STOPSIGNAL 2

    FROM nginx AS web
"""


def test_the_last_stage_is_the_image():
    assert container(STAGES).image.base.value == "nginx"


def test_a_target_inherits_from_its_stages_and_takes_build_arguments():
    found = container(STAGES, build={"context": ".", "target": "worker", "args": {"VARIANT": "fpm-alpine"}})
    assert found.image.base.value == "php:8.4-fpm-alpine"
    assert found.image.shell.value == "ash"
    assert found.signal.value == "SIGINT"
    assert found.signal.where.line == 9
    values = {name: variable.value.value for name, variable in found.variables.items()}
    assert values == {"VERSION": "8.4", "GREETING": "two words", "OLD": "style of line"}


def test_the_service_s_variables_beat_the_image_s():
    assert container("FROM debian\nENV A=1", environment={"A": "2"}).variables["A"].value.value == "2"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (f"CMD {CELERY}", "sh -c(celery-worker)"),
        (f"CMD exec {CELERY}", "celery-worker"),
        (f'SHELL ["/bin/bash", "-c"]\nCMD {CELERY}', "celery-worker"),
        ('cmd ["celery", \\\n  # the jobs\n\n  "worker"]', "celery-worker"),
        ('ENTRYPOINT ["celery"]\nCMD ["worker"]', "celery-worker"),
        ('CMD ["worker"]\nENTRYPOINT ["celery"]', "celery-worker"),
        ('CMD ["beat"]\nFROM base\nENTRYPOINT ["celery", "worker"]', "celery-worker"),
        (f'ENTRYPOINT {CELERY}\nCMD ["beat"]', "sh -c(celery-worker)"),
        ('CMD ["celery", "worker"]\nRUN cat <<EOF > /notes\nCMD ["celery", "beat"]\nEOF', "celery-worker"),
        (
            'WORKDIR "/a b"\nSTOPSIGNAL sigterm\nRUN true; \\\n [ -f $((1<<2)) ]\nCMD exec celery worker',
            "celery-worker",
        ),
        ('WORKDIR "/a b"\nRUN true \\\n && cat <<A <<B\none\nA\ntwo\nB\nCMD exec celery worker', "celery-worker"),
        ('CMD ["celery", "worker"]\nONBUILD CMD ["celery", "beat"]', "celery-worker"),
    ],
)
def test_entrypoint_and_command_in_both_forms(lines, expected):
    assert tree(container(f"FROM python:3.13 AS base\n{lines}").root) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("RUN docker-php-ext-install -j$(nproc) bcmath pcntl", True),
        ("RUN set -eux; \\\n  apt-get update; \\\n  # workers\n  install-php-extensions gd pcntl", True),
        ('RUN ["docker-php-ext-install", "pcntl"]', True),
        ('ARG EXTENSIONS="gd pcntl"\nRUN install-php-extensions $EXTENSIONS', True),
        ("RUN for one in gd pcntl; do docker-php-ext-install $one; done", True),
        ("RUN <<EOF\nset -e\ndocker-php-ext-install pcntl\nEOF", True),
        ("RUN --mount=type=cache,target=/tmp docker-php-ext-install pcntl", True),
        ("COPY setup.sh /\nRUN chmod +x /setup.sh && /setup.sh pcntl", True),
        ("RUN install-php-extensions pcntl\nFROM php:8.4\nCOPY --from=0 /usr/local/lib/php /usr/local/lib/php", True),
        ("RUN docker-php-ext-install -j$(nproc) gd # pcntl", False),
        ('RUN docker-php-ext-install -j "$(nproc)" gd', False),
        ("RUN echo 'no pcntl here'", False),
        ("RUN docker-php-ext-configure pcntl --enable-pcntl", False),
        ("RUN docker-php-ext-install pcntl\nFROM php:8.4", False),
        ("ARG WITH=false\nRUN if [ $WITH = true ]; then docker-php-ext-install pcntl; fi", False),
        ("COPY setup.sh /\nRUN sh /setup.sh gd", False),
        ("RUN curl -sL https://deb.nodesource.com/setup_22.x | bash -", False),
        ("RUN docker-php-ext-install $(cat extensions.txt)", None),
        ("RUN xargs docker-php-ext-install < extensions.txt", None),
        ("RUN /opt/provision.sh", None),
        ("COPY --from=example/extensions / /", None),
    ],
)
def test_pcntl(lines, expected):
    files = {"setup.sh": '#!/bin/sh\ndocker-php-ext-install "$@"'}
    fact = container(f"FROM php:8.4-cli\n{lines}", files, command=QUEUE).image.has("pcntl")
    assert fact.value == expected
    assert fact.certain == (expected is not None)


@pytest.mark.parametrize(
    ("dockerfile", "expected"),
    [
        ("FROM ubuntu\nRUN apt-get install -y php8.4-cli", True),
        ("FROM alpine\nRUN apk add php84 php84-pcntl", True),
        ("FROM alpine\nRUN apk add php84", None),
    ],
)
def test_pcntl_from_a_system_s_packages(dockerfile, expected):
    assert container(dockerfile).image.has("pcntl").value is expected


@pytest.mark.parametrize(
    "lines",
    [
        "COPY docker/work.sh /usr/local/bin/work",
        "COPY --chmod=755 docker/work.sh /opt/\nRUN ln -s /opt/work.sh /usr/bin/work",
        'COPY ["docker/*.sh", "/opt"]\nRUN mv /opt/work.sh /usr/bin/work',
        "WORKDIR /srv\nCOPY . app\nFROM python:3.13\nCOPY --from=0 /srv/app/docker/work.sh /bin/work",
        "COPY docker/idle.sh /bin/work\nCOPY docker/work.sh /bin/work",
        "COPY docker/work.sh /opt/bin/work\nENV PATH=/opt/bin:$PATH",
        f"COPY <<'EOF' /bin/work\n{WORKER}EOF",
        f"RUN printf '#!/bin/sh\\nexec {CELERY}\\n' > /bin/work",
        f"RUN echo '#!/bin/sh' > /bin/work && echo 'exec {CELERY}' >> /bin/work",
        f"RUN cat > /bin/work <<'EOF'\n{WORKER}EOF",
    ],
)
def test_a_script_is_found_wherever_the_build_puts_it(lines):
    files = {"docker/work.sh": WORKER, "docker/idle.sh": "#!/bin/sh\nexec celery beat"}
    assert tree(container(f"FROM python:3.13\n{lines}", files, command="work").root) == "celery-worker"


def test_a_bind_mount_lies_over_the_image():
    files = {"start.sh": "#!/bin/sh\nexec celery beat", "local.sh": WORKER}
    found = container("FROM python\nCOPY start.sh /", files, command="/start.sh", volumes=["./local.sh:/start.sh:ro"])
    assert tree(found.root) == "celery-worker"
    assert found.root.where.file == "local.sh"


@pytest.mark.parametrize(
    ("line", "probe"),
    [
        ("--interval=5s CMD curl -f http://localhost:8000/up || exit 1", (True, 8000)),
        ('CMD ["wget", "-q", "http://127.0.0.1/"]', (True, None)),
        ("CMD celery inspect ping", (False, None)),
        ("CMD curl -f localhost:8000 || pgrep celery", (False, 8000)),
        ("NONE", None),
    ],
)
def test_a_health_check_replaces_the_base_image_s(line, probe):
    fact = container(f"FROM serversideup/php:8.4-fpm-nginx\nHEALTHCHECK {line}").image.probe
    assert (fact and astuple(fact.value)[1:]) == probe


@pytest.mark.parametrize(
    ("dockerfile", "build", "cause"),
    [
        ("RUN true", ".", "no `FROM`"),
        ("FROM debian\nthis is prose", ".", "line 2"),
        ("FROM debian", {"context": ".", "target": "prod"}, "no stage"),
        ("FROM debian\n" * 101, ".", "limit of 100 stages"),
    ],
)
def test_a_dockerfile_that_cannot_be_followed_leaves_the_image_unknown(dockerfile, build, cause):
    model = read(files_for(dockerfile, build=build))
    assert [cause in gap.message for gap in model.gaps] == [True]
    assert not model.workloads[0].container.signal.certain


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_a_bom_and_other_line_ends_give_the_same_container(line_end):
    files = files_for('FROM python:3.13\nCOPY work.sh \\\n  /\nCMD ["/work.sh"]\n', {"work.sh": WORKER})
    saved = files | {
        path: "\ufeff".encode() + files[path].replace("\n", line_end).encode() for path in ("Dockerfile", "work.sh")
    }
    assert read(saved).workloads[0].container == read(files).workloads[0].container


def test_a_here_documents_marker_may_follow_a_space():
    dockerfile = (
        f"FROM python:3.13\nRUN echo $((1 << N))\nRUN cat << 'EOF' > /start.sh\n{WORKER}EOF\nCMD [\"/start.sh\"]"
    )
    assert tree(container(dockerfile).root) == "celery-worker"


def test_a_worker_without_pcntl_is_told_of_the_script_in_its_way_too():
    dockerfile = 'FROM php:8.4-cli\nCOPY s.sh /\nCMD ["/s.sh"]'
    found = reviewed(dockerfile, {"s.sh": f"#!/bin/bash\n{QUEUE}\n"})["findings"]
    (message,) = (finding["message"] for finding in found if finding["rule"] == "pcntl-missing")
    assert "must then get past `s.sh`" in message
