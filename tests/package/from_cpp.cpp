// The macros and the linkage, as a C++ program meets them.
#include <tensor/tensor.h>
#include <vector>

int main() {
    const std::vector<float> values(6, 2);
    tn_context *cx = tn_context_new(nullptr);
    tn_tensor x = tn_from(cx, TN_F32, TN_SHAPE(values.size() / 3, 3U), values.data());
    tn_tensor sums = tn_sum(tn_sum(tn_linear(x, x, TN_NONE), TN_KEEPDIMS(0)), TN_AXES(-1));
    double total = tn_item(tn_add(tn_sum(sums, TN_ALL), tn_ones(cx, TN_I8, TN_SCALAR)));
    tn_context_free(cx);
    return total != 49;
}
