// Weka 3.6's SMO as an svm-verify target: java -cp weka.jar:json-simple.jar Weka.java
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.util.*;
import org.json.simple.JSONValue;
import weka.classifiers.functions.SMO;
import weka.classifiers.functions.supportVector.*;
import weka.core.*;

public class Weka {
    public static void main(String[] args) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            var request = (Map<?, ?>) JSONValue.parseWithException(line);
            var reply = new HashMap<String, Object>(Map.of("id", request.get("id")));
            try {
                reply.putAll(request.get("ask").equals("describe") ? describe() : train(request));
            } catch (Exception error) {
                reply.put("error", error.toString());
            }
            System.out.println(JSONValue.toJSONString(reply));
        }
    }

    static Map<String, Object> describe() {
        var kernels = List.of("linear", "rbf");
        return Map.of("protocol", 1, "kernels", kernels, "sample_weight", true, "version", Version.VERSION);
    }

    static Map<String, Object> train(Map<?, ?> request) throws Exception {
        var task = (Map<?, ?>) request.get("task");
        var smo = new SMO();
        smo.setFilterType(new SelectedTag(SMO.FILTER_NONE, SMO.TAGS_FILTER));
        smo.setC(number(task.get("C")));
        // Platt's rule lets each side of the bias be off by its tolerance.
        smo.setToleranceParameter(number(request.get("tol")) / 2);
        smo.setKernel(kernel(task));
        smo.setRandomSeed((int) number(request.get("seed")));
        smo.buildClassifier(table(task.get("X"), (List<?>) task.get("y"), (List<?>) task.get("sample_weight")));

        // The multipliers are private, and follow its own reordered copy of the rows.
        var pair = ((SMO.BinarySMO[][]) field(smo, "m_classifiers"))[0][1];
        var probes = table(request.get("probes"), null, null);
        List<Double> scores = new ArrayList<>(), labels = new ArrayList<>();
        for (int i = 0; i < probes.numInstances(); i++) {
            scores.add(pair.SVMOutput(-1, probes.instance(i)));
            labels.add(2 * smo.classifyInstance(probes.instance(i)) - 1);
        }
        var reply = new HashMap<String, Object>(Map.of("scores", scores, "labels", labels));
        // A linear model keeps only w.
        if (!task.get("kernel").equals("linear")) reply.putAll(coefficients(pair));
        return reply;
    }

    static Kernel kernel(Map<?, ?> task) {
        if (task.get("kernel").equals("linear")) return new PolyKernel();
        var rbf = new RBFKernel();
        rbf.setGamma(number(task.get("gamma")));
        return rbf;
    }

    static Map<String, Object> coefficients(SMO.BinarySMO pair) throws Exception {
        double[] alpha = (double[]) field(pair, "m_alpha"), sign = (double[]) field(pair, "m_class");
        var rows = (Instances) field(pair, "m_data");
        List<Object> coef = new ArrayList<>(), vectors = new ArrayList<>();
        for (int i = 0; i < alpha.length; i++) {
            coef.add(alpha[i] * sign[i]);
            vectors.add(Arrays.stream(rows.instance(i).toDoubleArray(), 0, rows.classIndex()).boxed().toList());
        }
        return Map.of("coef", coef, "vectors", vectors, "bias", -(double) field(pair, "m_b"));
    }

    static Instances table(Object X, List<?> y, List<?> weights) {
        var rows = (List<?>) X;
        int features = ((List<?>) rows.get(0)).size();
        FastVector attributes = new FastVector(), classes = new FastVector();
        for (int j = 0; j < features; j++) attributes.addElement(new Attribute("x" + j));
        classes.addElement("-1");
        classes.addElement("1");
        attributes.addElement(new Attribute("y", classes));
        var table = new Instances("task", attributes, rows.size());
        table.setClassIndex(features);
        for (int i = 0; i < rows.size(); i++) {
            double[] values = new double[features + 1];
            for (int j = 0; j < features; j++) values[j] = number(((List<?>) rows.get(i)).get(j));
            values[features] = y != null && number(y.get(i)) > 0 ? 1 : 0;
            table.add(new Instance(weights == null ? 1 : number(weights.get(i)), values));
        }
        return table;
    }

    static double number(Object value) {
        return ((Number) value).doubleValue();
    }

    static Object field(Object owner, String name) throws Exception {
        Field field = owner.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field.get(owner);
    }
}
