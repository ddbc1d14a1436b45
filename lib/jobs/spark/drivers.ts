// EMR Serverless takes only a jar or a Python file, so SQL and Scala each travel inside a small PySpark program.

const decoded = (value: unknown): string =>
  `json.loads(base64.b64decode("${Buffer.from(JSON.stringify(value)).toString("base64")}"))`;

const SESSION = `import base64, json, os, sys, tempfile
from pyspark.sql import SparkSession

spark = SparkSession.builder.enableHiveSupport().getOrCreate()`;

export function sqlDriver(statements: readonly string[]): string {
  return `${SESSION}
for statement in ${decoded(statements)}:
    spark.sql(statement).show(truncate=False)
`;
}

/** The script starts on the first line, so that the compiler's line numbers are its own. */
export function scalaClass(script: string): string {
  const run = "def run(spark: org.apache.spark.sql.SparkSession, args: Array[String]): Unit";
  const imports = "import spark.implicits._; import org.apache.spark.sql.functions._";
  return `class StepyardScript extends Serializable { ${run} = { ${imports}; ${script}\n} }\n`;
}

/** Spark's jars include the Scala compiler. ADD JAR hands the classes to the executors. */
export function scalaDriver(script: string): string {
  return `${SESSION}
jvm = spark._jvm

def strings(values):
    array = spark.sparkContext._gateway.new_array(jvm.java.lang.String, len(values))
    for i, value in enumerate(values):
        array[i] = value
    return array

folder = tempfile.mkdtemp()
source, jar = os.path.join(folder, "script.scala"), os.path.join(folder, "script.jar")
with open(source, "w", encoding="utf-8") as file:
    file.write(${decoded(scalaClass(script))})
if not jvm.scala.tools.nsc.Main.process(strings(["-usejavacp", "-encoding", "UTF-8", "-d", jar, source])):
    sys.exit("The Scala script does not compile.")
spark.sql("ADD JAR file://" + jar)
loader = spark._jsparkSession.sharedState().jarClassLoader()
jvm.java.lang.Thread.currentThread().setContextClassLoader(loader)
loader.loadClass("StepyardScript").newInstance().run(spark._jsparkSession, strings(sys.argv[1:]))
`;
}

/** What spark-shell is given. Left to itself it reports an error, goes on, and exits with 0. */
export function scalaShellInput(classFile: string, args: readonly string[]): string {
  const text = (value: string): string =>
    `new String(java.util.Base64.getDecoder.decode("${Buffer.from(value).toString("base64")}"), "UTF-8")`;
  return `:paste ${classFile}
{ new StepyardScript().run(spark, Array[String](${args.map(text).join(", ")})); System.exit(0) }
System.exit(1)
`;
}
