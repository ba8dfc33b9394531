/* An optimizer's state as named tensors. */
#include "nn/optimizer.h"

#include <float.h>

static tn_field counter(int64_t *value) {
    return (tn_field){{.data = value, .dtype = TN_I64}, 0x1p62};
}

static void list_slot(tn_optimizer *opt, size_t index) {
    const tn_method *method = &opt->method;
    const tn_array *param = tn_array_of(opt->params[index]);
    tn_slot *slot = &opt->slots[index];
    tn_field field = counter(&slot->steps);
    tn_fields_add(opt->cx, &opt->fields, &field, "%s%zu.step", method->prefix, index);
    for (int j = 0; j < method->moments; j++) {
        tn_dtype dtype = tn_is_complex(param->dtype) ? param->dtype : slot->dtype;
        field = (tn_field){tn_dense_array(slot->moments[j], dtype, &param->shape), 0};
        tn_fields_add(opt->cx, &opt->fields, &field, "%s%zu.%s", method->prefix, index,
                      method->moment_names[j]);
    }
}

static bool list_fields(tn_optimizer *opt) {
    tn_context *cx = opt->cx;
    if (opt->fields.count > 0 || !tn_accept(cx, opt->params, opt->count))
        return cx->rt.status == TN_OK;
    tn_field rate = {{.data = &opt->rate, .dtype = TN_F64}, DBL_MAX};
    tn_field steps = counter(&opt->steps);
    tn_fields_add(cx, &opt->fields, &rate, "%slr", opt->method.prefix);
    tn_fields_add(cx, &opt->fields, &steps, "%ssteps", opt->method.prefix);
    for (size_t i = 0; opt->method.prepare && i < opt->count; i++)
        list_slot(opt, i);
    if (opt->method.list_extra)
        opt->method.list_extra(opt);
    if (cx->rt.status)
        tn_fields_free(cx, &opt->fields);
    return cx->rt.status == TN_OK;
}

tn_status tn_optimizer_state(tn_optimizer *opt, tn_named *state) {
    tn_frame frame;
    if (state)
        *state = (tn_named){0};
    if (!tn_enter_context(&frame, __func__, opt ? opt->cx : NULL) ||
        !tn_require(frame.cx, state, "state") || !list_fields(opt))
        return tn_leave_status(&frame);
    const tn_fields *list = &opt->fields;
    for (size_t i = 0; i < list->count; i++)
        list->tensors[i] =
            tn_snapshot(frame.cx, &list->fields[i].array, list->fields[i].array.dtype);
    if (tn_leave_many(&frame, list->tensors, list->count) == TN_OK)
        *state = tn_fields_named(list);
    return frame.cx->rt.status;
}

tn_status tn_optimizer_restore(tn_optimizer *opt, const char *const *names,
                               const tn_tensor *tensors, size_t count) {
    tn_frame frame;
    if (!tn_enter_context(&frame, __func__, opt ? opt->cx : NULL) || !list_fields(opt))
        return tn_leave_status(&frame);
    if (opt->busy)
        tn_raise(&frame.cx->rt, TN_ERROR_ARGUMENT, "the optimizer is in the middle of a step");
    else
        tn_fields_restore(frame.cx, &opt->fields, opt->method.prefix,
                          &(tn_named){names, tensors, count});
    return tn_leave_status(&frame);
}
