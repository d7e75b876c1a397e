import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/** Adds up the numbers from 1 to its argument, and says in which pod that was done. */
public final class Sum {
  public static void main(String[] arguments) {
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf())) {
      var numbers = spark.parallelize(IntStream.rangeClosed(1, Integer.parseInt(arguments[0])).boxed().toList(), 2);
      String pod = numbers.map(number -> System.getenv("SPARK_EXECUTOR_POD_NAME")).first();
      System.out.println("The sum is " + numbers.reduce(Integer::sum) + ", says " + pod);
    }
  }
}
