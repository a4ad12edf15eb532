FROM python:3.11-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/rundiff \
    && /opt/rundiff/bin/pip install --no-cache-dir --constraint constraints.txt '.[pkgeval]'

FROM python:3.11-slim
COPY --from=build /opt/rundiff /opt/rundiff
RUN useradd --uid 10001 --no-create-home rundiff && install -d -o rundiff -m 700 /data
ENV PATH=/opt/rundiff/bin:$PATH RUNDIFF_DATA_DIR=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=10s --start-period=30s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz', timeout=8)"]
CMD ["rundiff", "serve", "--host", "0.0.0.0"]
