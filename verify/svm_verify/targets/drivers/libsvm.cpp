// LIBSVM's C-SVC as an svm-verify target. To audit another C++ library, rewrite `train`.
//   apt install g++ libsvm-dev nlohmann-json3-dev
//   g++ -O2 libsvm.cpp -lsvm -o driver && svm-verify audit --command ./driver
#include <libsvm/svm.h>
#include <unistd.h>

#include <cstdio>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <vector>

using nlohmann::json;

const std::map<std::string, int> KERNELS = {
    {"linear", LINEAR}, {"poly", POLY}, {"rbf", RBF}, {"sigmoid", SIGMOID}};

json describe() {
    json reply = {{"protocol", 1}, {"class_weight", true}, {"cache_mb", true}, {"reload", true}};
    for (const auto &kernel : KERNELS) reply["kernels"].push_back(kernel.first);
    reply["version"] = std::to_string(libsvm_version);
    return reply;
}

// LIBSVM numbers features from 1, and ends a row with the index -1.
std::vector<svm_node> nodes_of(const json &row) {
    std::vector<svm_node> nodes;
    for (double value : row) nodes.push_back({int(nodes.size()) + 1, value});
    nodes.push_back({-1, 0});
    return nodes;
}

svm_model *saved_and_loaded(const svm_model *model) {
    char path[] = "/tmp/svm-model-XXXXXX";
    int file = mkstemp(path);
    bool is_saved = file >= 0 && close(file) == 0 && svm_save_model(path, model) == 0;
    svm_model *loaded = is_saved ? svm_load_model(path) : nullptr;
    if (file >= 0) std::remove(path);
    if (!loaded) throw std::runtime_error("the model could not be saved and loaded");
    return loaded;
}

json train(const json &request) {
    const json &task = request.at("task");
    std::vector<double> y = task.at("y");
    std::vector<std::vector<svm_node>> rows;
    std::vector<svm_node *> starts;
    for (const json &row : task.at("X")) rows.push_back(nodes_of(row));
    for (auto &row : rows) starts.push_back(row.data());
    svm_problem problem = {int(y.size()), y.data(), starts.data()};

    int labels[] = {-1, 1};
    std::vector<double> weights = task.value("class_weight", std::vector<double>{1, 1});
    svm_parameter settings = {};
    settings.svm_type = C_SVC;
    settings.kernel_type = KERNELS.at(task.at("kernel"));
    settings.C = task.at("C");
    settings.gamma = task.value("gamma", 0.0);
    settings.degree = task.value("degree", 0);
    settings.coef0 = task.value("coef0", 0.0);
    settings.eps = request.at("tol");
    settings.cache_size = request.at("cache_mb");
    settings.shrinking = 1;
    settings.nr_weight = 2;
    settings.weight_label = labels;
    settings.weight = weights.data();
    svm_model *model = svm_train(&problem, &settings);

    // With labels -1 and +1, f = sum - rho is positive for +1. Row numbers start at 1.
    json reply = {{"bias", -model->rho[0]}, {"support", json::array()}, {"coef", json::array()}};
    for (int s = 0; s < model->l; s++) {
        reply["support"].push_back(model->sv_indices[s] - 1);
        reply["coef"].push_back(model->sv_coef[0][s]);
    }
    if (request.at("reload")) {
        svm_model *loaded = saved_and_loaded(model);
        svm_free_and_destroy_model(&model);
        model = loaded;
    }
    for (const json &probe : request.at("probes")) {
        double score;
        reply["labels"].push_back(svm_predict_values(model, nodes_of(probe).data(), &score));
        reply["scores"].push_back(score);
    }
    svm_free_and_destroy_model(&model);
    return reply;
}

int main() {
    svm_set_print_string_function([](const char *) {});
    for (std::string line; std::getline(std::cin, line);) {
        json request = json::parse(line), reply;
        try {
            reply = request.at("ask") == "describe" ? describe() : train(request);
        } catch (const std::exception &error) {
            reply = {{"error", error.what()}};
        }
        reply["id"] = request.at("id");
        std::cout << reply << std::endl;  // Flushed, and with all the digits of each number.
    }
}
