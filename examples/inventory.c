/* inventory WAY [URL]: sells widgets until there are none left, and prints how many it sold.
 * However many run at once, they sell exactly the stock. WAY is pessimistic, optimistic, lock or
 * record.
 *
 * The first three need this table in the store's database:
 *
 *   CREATE TABLE inventory (item VARCHAR(40) PRIMARY KEY, stock INT, version BIGINT, fence BIGINT);
 *   INSERT INTO inventory VALUES ('widget', 100, 0, 0);
 *
 * The last works on any store, after `holdfast record put stock/widget 100`. */
#include <holdfast/record.h>
#include <holdfast/row.h>
#include <stdio.h>
#include <stdlib.h>

enum { WAIT_MS = 60000 };

struct sale {
    int sold_out;
    char left[24];
};

/* It may run more than once for one sale, so the caller does the counting. */
static hf_status take_from_row(hf_row *row, void *arg)
{
    struct sale *sale = arg;
    int64_t stock;
    hf_status status = hf_row_get_integer(row, "stock", &stock);
    if (status != HF_OK)
        return status;
    sale->sold_out = stock <= 0;
    return sale->sold_out ? HF_OK : hf_row_set(row, hf_column_integer("stock", stock - 1));
}

static hf_status sell_from_row(hf_client *client, hf_row_options options, struct sale *sale)
{
    hf_column key = hf_column_text("item", "widget");
    options.version_column = "version"; /* in every way, so that the ways can be mixed */
    return hf_row_update(client, "inventory", &key, 1, WAIT_MS, &options, take_from_row, sale);
}

static hf_status sell_pessimistically(hf_client *client, struct sale *sale)
{
    hf_row_options options = HF_ROW_OPTIONS_INIT;
    return sell_from_row(client, options, sale);
}

static hf_status sell_optimistically(hf_client *client, struct sale *sale)
{
    hf_row_options options = HF_ROW_OPTIONS_INIT;
    options.strategy = HF_ROW_OPTIMISTIC;
    return sell_from_row(client, options, sale);
}

/* A lock can also cover work outside the database. Its token makes the row refuse a seller that was
 * paused past its lease. */
static hf_status sell_under_lock(hf_client *client, struct sale *sale)
{
    hf_hold hold;
    hf_status status = hf_lock(client, "inventory/widget", WAIT_MS, NULL, &hold);
    if (status != HF_OK)
        return status;
    hf_row_options options = HF_ROW_OPTIONS_INIT;
    options.strategy = HF_ROW_OPTIMISTIC;
    options.fence_column = "fence";
    options.fence = hf_token(hold);
    status = sell_from_row(client, options, sale);
    hf_unlock(hold); /* the row has already decided whether the sale stands */
    return status;
}

static hf_status take_from_record(const hf_record *current, const void **value, size_t *size,
                                  void *arg)
{
    struct sale *sale = arg;
    long long stock = current->value ? strtoll(current->value, NULL, 10) : 0;
    sale->sold_out = stock <= 0;
    if (sale->sold_out)
        return HF_CANCELLED;
    *size = (size_t)snprintf(sale->left, sizeof sale->left, "%lld", stock - 1);
    *value = sale->left;
    return HF_OK;
}

static hf_status sell_from_record(hf_client *client, struct sale *sale)
{
    hf_status status =
        hf_record_update(client, "stock/widget", WAIT_MS, 0, take_from_record, sale, NULL);
    return sale->sold_out ? HF_OK : status;
}

static const struct way {
    const char *name;
    hf_status (*sell)(hf_client *client, struct sale *sale);
} ways[] = {{"pessimistic", sell_pessimistically},
            {"optimistic", sell_optimistically},
            {"lock", sell_under_lock},
            {"record", sell_from_record},
            {NULL, NULL}};

int main(int argc, char **argv)
{
    const struct way *way = ways;
    while (way->name && (argc < 2 || argc > 3 || strcmp(way->name, argv[1]) != 0))
        way++;
    if (!way->name) {
        fputs("usage: inventory pessimistic|optimistic|lock|record [URL]\n", stderr);
        return 2;
    }

    hf_client *client;
    hf_status status = hf_open(argv[2], &client);
    struct sale sale = {0};
    long sold = 0;
    while (status == HF_OK && (status = way->sell(client, &sale)) == HF_OK && !sale.sold_out)
        sold++;
    printf("sold %ld\n", sold);
    if (status != HF_OK)
        fprintf(stderr, "inventory: %s\n", hf_last_error());
    hf_close(client);
    return status != HF_OK;
}
