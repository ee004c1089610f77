// SPDX-License-Identifier: MIT
// Has no RDMA library until it opens a plugin that needs one, as Open MPI and Python do.
#include <dlfcn.h>
#include <err.h>

int main(int argc, char** argv)
{
    if (argc != 2)
        errx(2, "usage: plugin-probe PLUGIN");
    void* plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    int (*run)(int, char**);
    if (!plugin || !(*(void**)& run = dlsym(plugin, "run_plugin")))
        errx(1, "%s", dlerror());
    return run(1, argv);
}
