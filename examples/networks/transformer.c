#include "transformer.h"

transformer transformer_new(tn_model *model, transformer_sizes sizes) {
    tn_context *cx = tn_model_context(model);
    tn_shape width = TN_SHAPE(sizes.width);
    const int64_t mlp_widths[] = {sizes.width, 4 * sizes.width, sizes.width};
    transformer net = {.depth = sizes.depth < MOST_BLOCKS ? sizes.depth : MOST_BLOCKS};
    net.positions = tn_model_param(
        model, "positions", tn_normal(cx, TN_F32, TN_SHAPE(sizes.context, sizes.width), 0, 1));
    net.tokens = tn_embedding_layer(model, "tokens", sizes.vocabulary, sizes.width, TN_NO_PADDING);
    for (int i = 0; i < net.depth; i++) {
        transformer_block *block = &net.blocks[i];
        tn_model_prefix(model, "blocks.%d", i);
        block->attention_norm = tn_layer_norm_layer(model, "attention_norm", width, 1e-5);
        block->attention = tn_attention_layer(model, "attention", sizes.width, sizes.heads,
                                              &(tn_multihead_options){.causal = true});
        block->mlp_norm = tn_layer_norm_layer(model, "mlp_norm", width, 1e-5);
        block->mlp = tn_mlp_layer(model, "mlp", mlp_widths, 3, sizes.activation);
    }
    tn_model_prefix(model, NULL);
    net.norm = tn_layer_norm_layer(model, "norm", width, 1e-5);
    net.head = tn_linear_layer(model, "head", sizes.width, sizes.vocabulary, true);
    return net;
}

tn_tensor transformer_logits(const transformer *net, tn_tensor tokens) {
    tn_tensor x = tn_forward(net->tokens, tokens);
    tn_tensor positions = tn_slice(net->positions, 0, 0, tn_shape_of(tokens).dims[1], 1);
    x = tn_add(x, tn_expand(positions, tn_shape_of(x)));
    for (const transformer_block *block = net->blocks; block < net->blocks + net->depth; block++) {
        x = tn_add(x, tn_forward(block->attention, tn_forward(block->attention_norm, x)));
        x = tn_add(x, tn_forward(block->mlp, tn_forward(block->mlp_norm, x)));
    }
    x = tn_reshape(tn_forward(net->norm, x), TN_SHAPE(tn_size(tokens), -1));
    return tn_forward(net->head, x);
}
