# Airflow with Relight as its spark-submit. It needs no Java.
# docker build -t registry.example.com/airflow-relight:3.1.8 deploy/airflow
FROM registry.example.com/relight:0.1.0 AS relight

FROM apache/airflow:3.1.8
RUN pip install --no-cache-dir "apache-airflow==$AIRFLOW_VERSION" apache-airflow-providers-apache-spark
COPY --from=relight /opt/relight /opt/relight
# First, since the provider may bring pyspark's own spark-submit.
ENV PATH=/opt/relight/libexec/relight:/opt/relight/bin:$PATH
