#include "base/heap.h"

#include "test.h"

TEST(the_heap_always_offers_the_least_key)
{
    enum { NODES = 50 };
    struct hfi_heap_node nodes[NODES] = {0};
    struct hfi_heap heap = {0};
    bool present[NODES] = {0};
    unsigned seed = 1;
    for (int step = 0; step < 20000; step++) {
        long i = heap.first && rand_r(&seed) % 4 == 0 ? heap.first - nodes : rand_r(&seed) % NODES;
        present[i] = rand_r(&seed) % 3 != 0;
        if (present[i])
            hfi_heap_put(&heap, &nodes[i], rand_r(&seed) % 100);
        else
            hfi_heap_remove(&nodes[i]);

        hfi_time least = HFI_NEVER;
        for (int j = 0; j < NODES; j++)
            if (present[j])
                least = hfi_min(least, nodes[j].key);
        assert_true(hfi_heap_least(&heap) == least);
        assert_true(!heap.first || present[heap.first - nodes]);
    }
}
