FROM python:3.11-slim

# llama.cpp, which runs the local model, needs OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 agent && install -d -o agent /data

COPY pyproject.toml README.md LICENSE /src/
COPY observable_agent /src/observable_agent
RUN pip install --no-cache-dir "/src[cluster,otel,mcp]" && rm -rf /src

USER agent
WORKDIR /data
VOLUME /data
ENV OBSERVABLE_AGENT_DATABASE_URL=sqlite:////data/runs.db \
    OBSERVABLE_AGENT_CACHE_DIR=/data/cache \
    OBSERVABLE_AGENT_LOG_JSON=1

EXPOSE 7860
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:7860/api/v1/ready', timeout=5)"]
ENTRYPOINT ["observable-agent"]
# A container is reached from outside it, and only public mode may listen there.
CMD ["serve", "--public", "--host", "0.0.0.0"]
