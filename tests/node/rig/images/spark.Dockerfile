# The Spark that the tests install, which is given as the context `spark`, and one job.
FROM debian:12-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends openjdk-17-jdk-headless procps tini \
 && rm -rf /var/lib/apt/lists/* /usr/lib/jvm/*/jmods \
 && useradd --uid 185 --home-dir /opt/spark/work-dir --create-home spark
COPY --from=spark bin /opt/spark/bin
COPY --from=spark jars /opt/spark/jars
COPY Sum.java spark-entrypoint.sh /opt/
RUN javac -proc:none -cp '/opt/spark/jars/*' -d /tmp/classes /opt/Sum.java \
 && jar --create --file /opt/sum.jar -C /tmp/classes .
ENV SPARK_HOME=/opt/spark
WORKDIR /opt/spark/work-dir
USER 185
ENTRYPOINT ["tini", "--", "bash", "/opt/spark-entrypoint.sh"]
