// Lets Python train LIBSVM and ask it about a whole table, in one call each.
#include <stddef.h>

#include <vector>

#include "svm.h"

// Dense rows as LIBSVM's lists of nodes. A precomputed row starts with its own number.
struct Rows {
    std::vector<svm_node> nodes;
    std::vector<svm_node *> starts;

    Rows(const double *table, int count, int width, bool precomputed) {
        nodes.reserve(size_t(count) * (width + 2));
        for (int row = 0; row < count; row++) {
            starts.push_back(nodes.data() + nodes.size());
            if (precomputed) nodes.push_back({0, row + 1.0});
            for (int column = 1; column <= width; column++, table++)
                if (*table != 0 || precomputed) nodes.push_back({column, *table});
            nodes.push_back({-1, 0});
        }
    }
};

extern "C" svm_model *train(const double *X, int count, int width, double *y,
                            const svm_parameter *parameters) {
    svm_set_print_string_function([](const char *) {});
    // Never freed: the model points into these rows, and the process is short-lived.
    Rows *rows = new Rows(X, count, width, parameters->kernel_type == PRECOMPUTED);
    svm_problem problem = {count, y, rows->starts.data()};
    return svm_train(&problem, parameters);
}

// Gives the scores if there are `columns` of them, and otherwise the labels.
extern "C" void predict(const svm_model *model, const double *Z, int count, int width,
                        bool precomputed, int columns, double *answers) {
    Rows rows(Z, count, width, precomputed);
    for (int row = 0; row < count; row++)
        if (columns)
            svm_predict_values(model, rows.starts[row], answers + size_t(row) * columns);
        else
            answers[row] = svm_predict(model, rows.starts[row]);
}
