FROM python:3.14-slim-bookworm AS build
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /src
COPY docs/deploy/requirements.txt ./
RUN python3 -m venv /opt/venv && /opt/venv/bin/pip install --no-deps --only-binary :all: -r requirements.txt
COPY . .
RUN pip wheel --no-deps --wheel-dir dist . && pip install --no-deps dist/*.whl && pip check
RUN NUMBA_CACHE_DIR=/opt/kernels phasescope serve --check

FROM python:3.14-slim-bookworm
RUN useradd --uid 10001 --user-group --home-dir /tmp phasescope && install -d -o 10001 -g 10001 /data
COPY --from=build /opt /opt
ENV PATH=/opt/venv/bin:$PATH \
    HOME=/tmp \
    NUMBA_CACHE_DIR=/tmp/kernels \
    PHASESCOPE_CACHE=/data \
    PHASESCOPE_ADDRESS=0.0.0.0 \
    PHASESCOPE_PORT=5006
USER 10001:10001
VOLUME ["/data", "/tmp"]
EXPOSE 5006
HEALTHCHECK --interval=30s --timeout=30s --start-period=3m CMD ["python3", "-c", "import http.client, os; \
c = http.client.HTTPConnection('127.0.0.1', int(os.environ['PHASESCOPE_PORT'])); \
c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
# Numba needs a writable cache. On a processor other than the builder's, it compiles into it again.
ENTRYPOINT ["sh", "-c", "rm -rf /tmp/kernels && cp -r /opt/kernels /tmp && exec phasescope \"$@\"", "phasescope"]
CMD ["serve"]
