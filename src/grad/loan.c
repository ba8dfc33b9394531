/* Memory lent to the outside. A loan may end on any thread, so it only goes on a list there, and
 * the context takes the memory back at its next scope end. */
#include "grad/node.h"

struct tn_loan {
    tn_loan *next;
    tn_node *view;
};

void tn_settle_loans(tn_context *cx) {
    if (!atomic_load_explicit(&cx->ended_loans, memory_order_relaxed))
        return;
    for (tn_loan *loan = atomic_exchange(&cx->ended_loans, NULL); loan;) {
        tn_loan *next = loan->next;
        tn_drop(loan->view);
        tn_release(&cx->rt, loan, sizeof *loan);
        loan = next;
    }
}

tn_loan *tn_loan_start(tn_context *cx, const tn_node *node) {
    tn_settle_loans(cx);
    tn_node *view = tn_node_new(cx);
    tn_loan *loan = view ? tn_allocate(&cx->rt, sizeof *loan) : NULL;
    if (!loan)
        return NULL;
    tn_node_share(view, node);
    *loan = (tn_loan){NULL, tn_hold(view)};
    atomic_fetch_add(&cx->keepers, 1);
    return loan;
}

void tn_loan_end(tn_loan *loan) {
    if (!loan)
        return;
    tn_context *cx = loan->view->cx;
    loan->next = atomic_load(&cx->ended_loans);
    while (!atomic_compare_exchange_weak(&cx->ended_loans, &loan->next, loan)) {
    }
    tn_context_abandon(cx);
}
