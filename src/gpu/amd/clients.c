#include "gpu/amd/clients.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "gpu/amd/files.h"

#define SEARCH_PAUSE_NS (5 * JM_NS_PER_S)
#define RENDER_NODE "/dev/dri/renderD"

static void search(struct jm_amd_clients *clients)
{
    glob_t links = jm_amd_glob("/proc/[0-9]*/fd/*");
    for (size_t i = 0; i < links.gl_pathc; i++) {
        char target[32] = "";
        if (readlink(links.gl_pathv[i], target, sizeof target - 1) < 0 ||
            !jm_text_starts_with(target, RENDER_NODE))
            continue;
        struct jm_amd_client *client = JM_ARRAY_PUSH(&clients->list);
        if (!client)
            break;
        *client = (struct jm_amd_client){
            .pid = (unsigned)strtoul(links.gl_pathv[i] + strlen("/proc/"), NULL, 10),
            .render_minor = (int)strtol(target + strlen(RENDER_NODE), NULL, 10)};
        jm_text_format(client->fdinfo, sizeof client->fdinfo, "%u/fdinfo/%s", client->pid,
                       basename(links.gl_pathv[i]));
    }
    globfree(&links);
}

/* A fork inherits its parent's descriptor, and comes after it in the list. */
static bool repeats_earlier(const uint64_t *ids, size_t count, uint64_t id)
{
    for (size_t i = 0; id && i < count; i++)
        if (ids[i] == id)
            return true;
    return false;
}

void jm_amd_clients_update(struct jm_amd_clients *clients, size_t kfd_count, int64_t now_ns)
{
    if (kfd_count != clients->kfd_count || now_ns >= clients->next_search_ns) {
        clients->list.count = 0;
        if (kfd_count > 0)
            search(clients);
        clients->kfd_count = kfd_count;
        clients->next_search_ns = now_ns + SEARCH_PAUSE_NS;
    }
    uint64_t *ids = calloc(clients->list.count + 1, sizeof *ids);
    size_t kept = 0;
    for (size_t i = 0; ids && i < clients->list.count; i++) {
        struct jm_amd_client client = clients->list.items[i];
        char text[2048];
        bool is_open = jm_amd_read("/proc", client.fdinfo, text, sizeof text) > 0;
        ids[kept] = jm_amd_property(text, "drm-client-id:");
        client.pasid = (double)jm_amd_property(text, "pasid:");
        client.bytes = (double)jm_amd_property(text, "drm-memory-vram:") * 1024;
        if (is_open && !repeats_earlier(ids, kept, ids[kept]))
            clients->list.items[kept++] = client;
    }
    clients->list.count = kept;
    free(ids);
}
