/* transfer WAY COUNT [URL]: tries COUNT transfers between random accounts, and prints how many it
 * made. However many run at once, and wherever they are killed, the total stays the same and the
 * ledger explains every balance. WAY is pessimistic or optimistic.
 *
 * It needs these tables in the store's database:
 *
 *   CREATE TABLE accounts (id INT PRIMARY KEY, balance BIGINT NOT NULL, version BIGINT);
 *   CREATE TABLE ledger (payer INT NOT NULL, payee INT NOT NULL, amount BIGINT NOT NULL,
 *                        FOREIGN KEY (payer) REFERENCES accounts (id),
 *                        FOREIGN KEY (payee) REFERENCES accounts (id));
 *   INSERT INTO accounts (id, balance)
 *       VALUES (1, 1000), (2, 1000), (3, 1000), (4, 1000), (5, 1000);
 *
 * With hf_rows_update_in(), the same callback would run inside a transaction of your own. */
#include <holdfast/row.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ACCOUNTS = 5, LARGEST_AMOUNT = 500, WAIT_MS = 60000 };
enum { PAYER, PAYEE };

struct transfer {
    int64_t payer;
    int64_t payee;
    int64_t amount;
    int declined;
};

/* It may run more than once. If a call on the rows fails, the update fails and writes nothing, so
 * only a status that the callback itself depends on needs a check. */
static hf_status move_money(hf_rows *rows, void *arg)
{
    struct transfer *transfer = arg;
    hf_row *payer = hf_rows_get(rows, PAYER);
    hf_row *payee = hf_rows_get(rows, PAYEE);
    int64_t has;
    int64_t other_has;
    if (hf_row_get_integer(payer, "balance", &has) != HF_OK ||
        hf_row_get_integer(payee, "balance", &other_has) != HF_OK)
        return HF_INVALID;
    transfer->declined = has < transfer->amount;
    if (transfer->declined)
        return HF_OK;

    hf_row_set(payer, hf_column_integer("balance", has - transfer->amount));
    hf_row_set(payee, hf_column_integer("balance", other_has + transfer->amount));
    hf_column line[] = {hf_column_integer("payer", transfer->payer),
                        hf_column_integer("payee", transfer->payee),
                        hf_column_integer("amount", transfer->amount)};
    return hf_rows_insert(rows, "ledger", line, 3);
}

static hf_status make(hf_client *client, hf_row_strategy strategy, struct transfer *transfer)
{
    hf_row_options options = HF_ROW_OPTIONS_INIT;
    options.strategy = strategy;
    options.version_column = "version";
    hf_column payer = hf_column_integer("id", transfer->payer);
    hf_column payee = hf_column_integer("id", transfer->payee);
    hf_row_ref refs[] = {
        [PAYER] = hf_row_at("accounts", &payer, 1), [PAYEE] = hf_row_at("accounts", &payee, 1)};
    return hf_rows_update(client, refs, 2, WAIT_MS, &options, move_money, transfer);
}

static struct transfer random_transfer(void)
{
    long payer = random() % ACCOUNTS;
    long payee = (payer + 1 + random() % (ACCOUNTS - 1)) % ACCOUNTS;
    return (struct transfer){payer + 1, payee + 1, 1 + random() % LARGEST_AMOUNT, 0};
}

int main(int argc, char **argv)
{
    char *end = NULL;
    long count = argc == 3 || argc == 4 ? strtol(argv[2], &end, 10) : 0;
    if (count < 1 || *end ||
        (strcmp(argv[1], "pessimistic") != 0 && strcmp(argv[1], "optimistic") != 0)) {
        fputs("usage: transfer pessimistic|optimistic COUNT [URL]\n", stderr);
        return 2;
    }
    hf_row_strategy strategy = *argv[1] == 'o' ? HF_ROW_OPTIMISTIC : HF_ROW_PESSIMISTIC;
    srandom((unsigned)getpid());

    hf_client *client;
    hf_status status = hf_open(argv[3], &client);
    long made = 0;
    for (long i = 0; i < count && status == HF_OK; i++) {
        struct transfer transfer = random_transfer();
        status = make(client, strategy, &transfer);
        made += status == HF_OK && !transfer.declined;
    }
    printf("made %ld\n", made);
    if (status != HF_OK)
        fprintf(stderr, "transfer: %s\n", hf_last_error());
    hf_close(client);
    return status != HF_OK;
}
