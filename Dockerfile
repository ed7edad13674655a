# squareon's server. docs/portal.md says how to run it.
FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/squareon && /opt/squareon/bin/pip install --no-cache-dir "/source[server]"

FROM python:3.13-slim
COPY --from=build /opt/squareon /opt/squareon
RUN useradd --create-home --uid 10001 squareon
USER 10001
ENV PATH=/opt/squareon/bin:$PATH MPLCONFIGDIR=/tmp/matplotlib
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"]
# It refuses to start without SQUAREON_TOKEN. Arguments of `docker run` are added to these.
ENTRYPOINT ["squareon", "serve", "--host", "0.0.0.0"]
