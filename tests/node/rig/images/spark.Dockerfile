# The Spark that the tests install, which is given as the context `spark`, and one job. An emulated node takes long to
# unpack an image, so Java has only the modules that Spark's core needs, and the largest jars of SQL and ML are left out.
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends openjdk-17-jdk-headless
RUN jlink --no-header-files --no-man-pages --output /opt/java \
    --add-modules java.se,jdk.crypto.ec,jdk.incubator.vector,jdk.management,jdk.net,jdk.security.auth,jdk.unsupported
COPY --from=spark bin /opt/spark/bin
COPY --from=spark jars /opt/spark/jars
COPY Sum.java spark-entrypoint.sh /opt/
RUN cd /opt/spark/jars \
 && rm -r breeze* cats-* connect-repl derby* hive-* icu4j-* netty-codec-native-quic-* orc-* parquet-* rocksdbjni-* \
    scala-compiler-* spark-catalyst* spark-connect* spark-hive* spark-mllib* spark-pipelines* spark-sql* spire* \
 && javac -proc:none -cp './*' -d /tmp/classes /opt/Sum.java \
 && jar --create --file /opt/sum.jar -C /tmp/classes .

FROM debian:12-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 185 --create-home spark
COPY --from=build /opt /opt
ENV JAVA_HOME=/opt/java SPARK_HOME=/opt/spark PATH=/opt/java/bin:$PATH
WORKDIR /home/spark
USER 185
ENTRYPOINT ["tini", "--", "bash", "/opt/spark-entrypoint.sh"]
