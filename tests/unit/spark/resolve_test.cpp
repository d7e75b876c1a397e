#include "adapters/spark/redaction.hpp"
#include "tests/unit/spark/fixture.hpp"

namespace relight::spark {
namespace {

using Resolve = Submitting;
using testing::Contains;
using testing::HasSubstr;

TEST_F(Resolve, OptionsBeatConfThenFilesThenTheEnvironment) {
  variables = {{"SPARK_CONF_DIR", "conf"}, {"SPARK_DRIVER_MEMORY", "9g"}, {"SPARK_EXECUTOR_CORES", "9"}};
  files["/work/conf/spark-defaults.conf"] = "spark.a defaults\nspark.b defaults\nspark.driver.memory 2g";
  files["/work/job.conf"] = "spark.b job\nspark.c job";
  Properties got = properties_in(planned({"--executor-memory", "3g", "spark.executor.memory=1g", "spark.c=conf",
                                          "--properties-file", "job.conf", "--load-spark-defaults"}));
  EXPECT_EQ((Words{got["spark.a"], got["spark.b"], got["spark.c"], got["spark.executor.memory"],
                   got["spark.driver.memory"], got["spark.executor.cores"]}),
            (Words{"defaults", "job", "conf", "3g", "2g", "9"}));
  EXPECT_FALSE(properties_in(planned({"--properties-file", "job.conf"})).contains("spark.a"));
}

TEST_F(Resolve, AFileSavedOnWindowsReadsLikeACleanOne) {
  files["/work/job.conf"] = "\xef\xbb\xbfspark.kubernetes.namespace=etl \r\nspark.driver.memory 2g\r\n";
  EXPECT_EQ(resolved({"--properties-file", "job.conf"}).job.ns, "etl");
}

TEST_F(Resolve, TheConnection) {
  const Application application = resolved({"K.context=prod", "K.authenticate.submission.oauthToken=t",
                                            "K.submission.requestTimeout=500", "K.appKillPodDeletionGracePeriod=7",
                                            "K.submission.waitAppCompletion=FALSE", "K.namespace=a", "-n", "b"});
  EXPECT_EQ(application.server, "https://api.test:6443");
  EXPECT_EQ(application.context, "prod");
  EXPECT_EQ(application.submission_auth.at("oauthToken"), "t");
  EXPECT_EQ(application.request_timeout, Millis(500));
  operands = {"--kill", "etl:pi"};
  EXPECT_EQ(resolved({"K.appKillPodDeletionGracePeriod=7"}).kill_grace, Millis(7000));
  EXPECT_FALSE(application.wait);
  EXPECT_EQ(application.job.ns, "b");
}

TEST_F(Resolve, OtherModesAreLeftToSpark) {
  EXPECT_FALSE(resolved({"--master", "yarn", "--driver-memory", "nonsense"}).on_kubernetes);
  EXPECT_FALSE(resolved({"--deploy-mode", "client"}).on_kubernetes);
  EXPECT_TRUE(resolve(parse_arguments({"--master", "k8s://h", "--status", "a:b"}), host()).on_kubernetes);
  EXPECT_THAT(resolving({"--master", "local", "--dry-run"}), is_refused("--dry-run"));
}

TEST_F(Resolve, TheVersion) {
  EXPECT_EQ(resolved().spark_version, "4.1.2");
  install_spark("spark-core_2.13-3.5.1.jar");
  EXPECT_EQ(resolved().spark_version, "3.5.1");
  EXPECT_EQ(resolved({"spark.relight.sparkVersion=3.5"}).scala_version, "2.13");
  EXPECT_EQ(resolved({"spark.relight.sparkVersion=4.0"}).spark_version, "4.0.1");
  EXPECT_THAT(resolved({"spark.relight.sparkVersion=5.0.0"}).warnings, Contains(HasSubstr("newer than Relight knows")));
}

TEST_F(Resolve, TheIdAndItsPolicies) {
  variables["RUN"] = "7";
  const Job job = resolved({"spark.relight.id=dag/${env:RUN}/${x}", "spark.relight.rerun=failed",
                            "spark.relight.onInterrupt=rollback", "spark.relight.waitForMounts=90s",
                            "spark.relight.startTimeout=2m", "K.submission.useDriverSchedulingGate=false"})
                      .job;
  EXPECT_EQ(job.id, "dag/7/${x}");
  EXPECT_EQ(job.rerun, Rerun::failed);
  EXPECT_EQ(job.on_interrupt, OnInterrupt::rollback);
  EXPECT_EQ(job.wait_for_mounts, Millis(90000));
  EXPECT_EQ(job.start_timeout, Millis(120000));
  EXPECT_EQ(job.use_gate, false);
}

TEST_F(Resolve, DigestsCoverWhatShapesTheObjectsAndNothingElse) {
  const Job plain = resolved().job;
  EXPECT_EQ(resolved({"--master", "k8s://other", "spark.relight.id=a", "K.submission.waitAppCompletion=false",
                      "K.authenticate.submission.oauthToken=t"})
                .job.settings_digest,
            plain.settings_digest);
  EXPECT_EQ(resolved({"spark.a=1"}).job.job_digest, plain.job_digest);
  EXPECT_NE(resolved({"spark.a=1"}).job.settings_digest, plain.settings_digest);
  EXPECT_NE(resolved({"K.container.image=spark:5"}).job.job_digest, plain.job_digest);

  const auto with_template = [&](const std::string& text) {
    files["/work/e.yaml"] = text;
    return resolved({"K.executor.podTemplateFile=e.yaml"}).job.settings_digest;
  };
  EXPECT_NE(with_template("a: 1"), with_template("a: 2"));
  operands.emplace_back("more");
  EXPECT_NE(resolved().job.job_digest, plain.job_digest);
}

TEST_F(Resolve, WhatSparkIgnoresEarnsAWarning) {
  EXPECT_THAT(resolved().warnings, testing::IsEmpty());
  files["/work/d.yaml"] = "spec: {containers: [{name: d, readinessProbe: {tcpSocket: {port: 4040}}}]}";
  EXPECT_THAT(
      resolved({"--queue", "q", "-c", "hive.x=1", "K.driver.podTemplateFile=d.yaml",
                "K.driver.volumes.emptyDir.a.mount.path=/a", "K.driver.volumes.emptyDir.a.options.size=1Gi"})
          .warnings,
      testing::UnorderedElementsAre(HasSubstr("--queue is ignored"), HasSubstr("hive.x is ignored"),
                                    HasSubstr("publishNotReadyAddresses"), HasSubstr("options.size is ignored")));
}

TEST_F(Resolve, WhatNeedsAJvmIsNamed) {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"--files", "a.csv", "K.file.upload.path=s3a://b"}, "--files (spark.files) entry a.csv is uploaded"},
      {{"--jars", "s3a://b/a.jar"}, "has a s3a: entry"},
      {{"K.driver.pod.featureSteps=a.Step"}, "featureSteps"},
      {{"--keytab", "k", "--principal", "p"}, "--keytab"},
      {{"spark.hadoop.hadoop.security.authentication=kerberos"}, "Kerberos login"},
      {{"K.driver.podTemplateFile=https://h/t.yaml"}, "podTemplateFile is fetched"},
      {{"spark.relight.sparkVersion=3.4.1"}, "older than 3.5"}};
  files["/work/a.csv"] = "1";
  for (const auto& [words, reason] : cases) {
    variables.clear();
    EXPECT_THAT(resolving(words), testing::AllOf(is_refused(reason), is_refused("none is installed")));
    install_spark();
    EXPECT_THAT(resolved(words).needs_spark.value_or(""), HasSubstr(reason));
  }
  EXPECT_THAT(resolving({"--jars", "s3a://b/a.jar", "spark.relight.renderer=native"}), is_refused("s3a"));
  EXPECT_EQ(resolved({"--packages", "a:b:1"}).needs_spark, std::nullopt);
}

TEST_F(Resolve, OnlyFilesThatDoSomethingNeedSpark) {
  install_spark();
  variables["HADOOP_CONF_DIR"] = "/hadoop";
  files["/spark/conf/spark-env.sh"] = "#!/bin/sh\r\n\r\n  # export A=1\n";
  files["/hadoop/core-site.xml"] = "<name>hadoop.security.authentication</name>\n<value>simple</value>";
  EXPECT_EQ(resolved().needs_spark, std::nullopt);
  files["/hadoop/core-site.xml"] = "<name>hadoop.security.authentication</name>\n<value>KERBEROS</value>";
  EXPECT_THAT(resolved().needs_spark.value_or(""), HasSubstr("core-site.xml"));
  files["/spark/conf/spark-env.sh"] = "export A=1";
  EXPECT_THAT(resolved().needs_spark.value_or(""), HasSubstr("/spark/conf/spark-env.sh"));
}

TEST_F(Resolve, WhatOnlySparksLaunchScriptsWouldSeeIsHandedOverOrRefused) {
  install_spark();
  files["/spark/conf/java-opts"] = "-Dspark.foo=bar";
  EXPECT_THAT(resolved().needs_spark.value_or(""), HasSubstr("java-opts"));
  EXPECT_THAT(resolved({"spark.relight.sparkVersion=3.5"}).warnings, testing::Contains(HasSubstr("for 4.1.2")));
  files["/spark/conf/spark-env.sh"] = "MY_KUBECONFIG=/a";
  EXPECT_TRUE(resolved().on_kubernetes);
  files["/spark/conf/spark-env.sh"] = "export KUBECONFIG=/a";
  EXPECT_THAT(resolving(), is_refused("spark-env.sh sets KUBECONFIG"));
  variables["SPARK_SUBMIT_OPTS"] = "-Dspark.relight.id=a";
  EXPECT_THAT(resolving({"--kubeconfig", "/a"}), is_refused("SPARK_SUBMIT_OPTS sets spark.relight.*"));
}

TEST_F(Resolve, ExcludingAStepDoesNotSkipItsChecks) {
  EXPECT_THAT(
      resolving(
          {"K.kerberos.tokenSecret.name=a",
           "K.driver.pod.excludedFeatureSteps=org.apache.spark.deploy.k8s.features.KerberosConfDriverFeatureStep"}),
      is_refused("both or neither"));
}

TEST_F(Resolve, AnEmptyNumberOrFlagInATemplateIsNotSet) {
  files["/work/pod.yaml"] = "spec: {hostNetwork: '', activeDeadlineSeconds: ''}";
  const Json pod = planned({"K.driver.podTemplateFile=pod.yaml"}).pod.body;
  EXPECT_TRUE(field(pod, {"spec", "hostNetwork"}).is_null());
  EXPECT_TRUE(field(pod, {"spec", "activeDeadlineSeconds"}).is_null());
}

TEST(Redaction, APasswordInAUrlIsHiddenAndTheRestKept) {
  EXPECT_EQ(without_secrets("tried http://u:p@ss@h/a, http://u@h:80/b"),
            "tried http://*********(redacted)@h/a, http://u@h:80/b");
}

TEST_F(Resolve, BadSettingsAreRefusedByName) {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"spark.relight.idd=1"}, "spark.relight.idd is not a setting"},
      {{"spark.relight.id="}, "spark.relight.id is empty"},
      {{"spark.relight.id=a${env:NONE}"}, "NONE, which is unset"},
      {{"spark.relight.id=" + std::string(513, 'a')}, "512 bytes"},
      {{"spark.relight.rerun=always"}, "never or failed or finished"},
      {{"--master", "k8s://ftp://h"}, "--master"},
      {{"--driver-memory", "1.5g"}, "spark.driver.memory"},
      {{"--num-executors", "0"}, "spark.executor.instances"},
      {{"--driver-java-options", "-Da=b -Xmx2g"}, "Xmx"},
      {{"--jars", "local:///a.jar, local:///b.jar"}, "--jars has a space"},
      {{"--files", "a.csv"}, "does not exist"},
      {{"--principal", "p"}, "go together"},
      {{"K.container.image=${spark.a}", "spark.a=${spark.a}"}, "circular"},
      {{"K.namespace=Etl"}, "spark.kubernetes.namespace"},
      {{"K.driver.pod.name=a_b"}, "the Pod's name"},
      {{"K.driver.label.spark-role=x"}, "Spark sets that label itself"},
      {{"K.driver.label.a b=x"}, "the name of a Pod label"},
      {{"K.driver.service.label.a=b c"}, "the Service label a"},
      {{"K.driver.annotation.a=" + std::string(256 << 10, 'a')}, "256 KiB"},
      {{"spark.a=" + std::string(1 << 20, 'a')}, "1 MiB"},
      {{"spark.ui.port=0"}, "the port spark-ui"},
      {{"spark.ui.port=7078"}, "have the port 7078"},
      {{"K.driver.request.cores=one"}, "the cpu request"},
      {{"--driver-cores", "2", "K.driver.limit.cores=1500m"}, "at most its limit of 1500m"},
      {{"K.driver.secrets.a.b=/s"}, "a volume's name"},
      {{"K.driver.secrets.a=/opt/spark/conf"}, "have the mountPath"},
      {{"K.executor.volumes.nfs.a.mount.path=/a"}, "nfs.a.options.path is missing"},
      {{"spark.driver.resource.gpu.amount=1"}, "gpu.vendor is missing"}};
  for (const auto& [words, message] : cases) EXPECT_THAT(resolving(words), is_refused(message));
}

}  // namespace
}  // namespace relight::spark
