# From the top folder: docker build -f deploy/Dockerfile -t registry.example.com/relight:0.1.0 .
# `./dev package` builds it too, with its own tarball in place of this stage.
FROM debian:12-slim AS build
WORKDIR /src
COPY . .
RUN ./dev package --no-image \
 && mkdir /opt/relight \
 && tar -xzf dist/relight-*.tar.gz -C /opt/relight --strip-components=1

# /opt/relight needs nothing of this image, so it can be copied into any other. The base is there for people and
# plugins: a shell, and tar for `kubectl cp`.
FROM debian:12-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates tzdata \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 65532 --user-group --home-dir /var/lib/relight --create-home relight
COPY --from=build /opt/relight /opt/relight
ENV PATH=/opt/relight/bin:$PATH
ENV RELIGHT_JOURNAL=/var/lib/relight/journal.db
# Nothing else is written to, so the root file system may be read-only.
VOLUME /var/lib/relight
USER 65532:65532
ENTRYPOINT ["/opt/relight/bin/relight"]
CMD ["--help"]
