# Not run: it was written on a machine without Docker. Build it from the repository's root.
FROM python:3.12-slim

COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir "/source[postgres]" \
    && useradd --create-home soneca \
    && install --directory --owner=soneca /models /data

USER soneca
WORKDIR /home/soneca
ENV SONECA_CACHE=/models SONECA_HOME=/data
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
CMD ["soneca", "serve", "--host", "0.0.0.0", "--port", "8000"]
