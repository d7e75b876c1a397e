import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.NamespacedKubernetesClient;
import java.util.Scanner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.k8s.KubernetesDriverConf;
import org.apache.spark.deploy.k8s.submit.*;
import scala.Option;

/**
 * Spark's submit client as a service: the daemon's rival. Each line of input lists namespaces, and is answered once one
 * application has gone to each. They must differ, since Spark gives all conf ConfigMaps of a JVM the same name.
 */
class WarmSpark {
  static final NamespacedKubernetesClient API =
      new KubernetesClientBuilder().build().adapt(NamespacedKubernetesClient.class);

  public static void main(String[] words) {
    var clients = Executors.newFixedThreadPool(Integer.parseInt(words[0]));
    for (var input = new Scanner(System.in); input.hasNextLine(); System.out.println("done")) {
      var submissions = Stream.of(input.nextLine().split(" "))
          .map(namespace -> CompletableFuture.runAsync(() -> clientFor(namespace).run(), clients))
          .toArray(CompletableFuture[]::new);
      if (CompletableFuture.allOf(submissions).handle((none, error) -> error != null).join()) System.exit(1);
    }
    System.exit(0);
  }

  static Client clientFor(String namespace) {
    var spark = new SparkConf(false).setAppName("pi");
    spark.set("spark.kubernetes.container.image", "spark:4");
    spark.set("spark.kubernetes.namespace", namespace);
    spark.set("spark.kubernetes.submission.waitAppCompletion", "false");
    var jar = new JavaMainAppResource(Option.apply("local:///opt/pi.jar"));
    var driver = new KubernetesDriverConf(
        spark, namespace, jar, "Pi", new String[] {"10"}, Option.empty(), new org.apache.spark.util.SystemClock());
    var watcher = new LoggingPodStatusWatcherImpl(driver);
    return new Client(driver, new KubernetesDriverBuilder(), API.inNamespace(namespace), watcher);
  }
}
