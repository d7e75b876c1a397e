# A shell, for drivers that need no JVM. It is each pod's sandbox too, which only has to stay.
FROM debian:12-slim AS busybox
RUN apt-get update \
 && apt-get install -y --no-install-recommends busybox-static \
 && mkdir -p /image/bin \
 && cp /bin/busybox /image/bin \
 && /image/bin/busybox --install /image/bin

FROM scratch
COPY --from=busybox /image /
ENV PATH=/bin
ENTRYPOINT ["sleep", "infinity"]
