/* SPDX-License-Identifier: MIT */
/* Built as C89, with and without ibacm's header: both must describe the same ABI. */
#include <ibresolve.h>
#include <ibresolve/libacm.h>

#include <string.h>

int main(void)
{
    return !(offsetof(struct acm_ep_config_data, pkey) == 12 &&
             offsetof(struct acm_ep_config_data, addrs) == 80 && sizeof(union acm_ep_info) == 64 &&
             offsetof(struct ibresolve_request, hint) == 144 &&
             offsetof(struct ibresolve_result, route) == 48 &&
             offsetof(struct ibresolve_result, source) == 120 &&
             offsetof(struct ibresolve_completion, result) == 16 &&
             strcmp(ib_acm_cntr_name(ACM_CNTR_ROUTE_CACHE), "Route Cache Count") == 0 &&
             strcmp(ib_acm_cntr_name(ACM_MAX_COUNTER), "Unknown") == 0);
}
