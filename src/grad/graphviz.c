/* The tape in Graphviz's DOT language. */
#include "grad/plan.h"

/* An op's name is the user's text, and must stay text inside the quotes. */
static void write_escaped(FILE *stream, const char *text) {
    for (; *text; text++) {
        if (*text == '&')
            (void)fputs("&amp;", stream);
        else
            (void)fprintf(stream, "%s%c", *text == '"' || *text == '\\' ? "\\" : "",
                          (unsigned char)*text < ' ' ? ' ' : *text);
    }
}

static void write_label(FILE *stream, const tn_node *node, const char *style) {
    (void)fputs(" [label=\"", stream);
    write_escaped(stream, node->record      ? node->record->op->name
                          : node->parameter ? "parameter"
                          : node->tracked   ? "tracked"
                                            : "constant");
    (void)fprintf(stream, "\\n%s %s\"%s];\n", tn_dtype_name(node->array.dtype),
                  TN_TEXT(&node->array.shape), style);
}

static void write_entry(FILE *stream, const tn_node *node) {
    (void)fprintf(stream, "    n%zu", node->slot);
    write_label(stream, node, node->record ? "" : ", shape=ellipse");
    for (size_t i = 0; node->record && i < node->record->count; i++) {
        const tn_edge *edge = &node->record->edges[i];
        if (edge->tracked) {
            (void)fprintf(stream, "    n%zu -> n%zu;\n", edge->node->slot, node->slot);
            continue;
        }
        (void)fprintf(stream, "    n%zu_%zu", node->slot, i);
        write_label(stream, edge->node, ", shape=plaintext");
        (void)fprintf(stream, "    n%zu_%zu -> n%zu [style=dashed];\n", node->slot, i, node->slot);
    }
}

tn_status tn_write_graph(FILE *stream, tn_tensor t) {
    tn_frame frame;
    if (!tn_enter(&frame, __func__, &t, 1) || !tn_require(frame.cx, stream, "stream"))
        return tn_leave_status(&frame);
    tn_plan plan = tn_plan_start(frame.cx, 0);
    if (tn_plan_root(&plan, t.node)) {
        (void)fputs("digraph tape {\n    node [shape=box];\n", stream);
        for (size_t i = plan.first; i != TN_NO_ENTRY; i = plan.entries[i].later)
            write_entry(stream, plan.entries[i].node);
        if (fputs("}\n", stream) < 0 || ferror(stream))
            tn_raise(&frame.cx->rt, TN_ERROR_IO, "cannot write to the stream");
    }
    tn_plan_finish(&plan);
    return tn_leave_status(&frame);
}
