#include "store/etcd/doctor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/etcd/kv.h"

/* A history this long that still has its first revision is evidently never compacted. */
enum { LONG_HISTORY = 100000 };

struct report {
    hf_warning_fn warn;
    void *arg;
    size_t members; /* that have given their status */
};

/* Reads a key that the user must have the right to, at a revision or with 0 at the present. */
static hf_status read_home(struct etcd_op *op, int64_t at, int64_t *revision)
{
    const struct etcd_store *etcd = op->etcd;
    Hfi__RangeRequest get = hfi_etcd_get(hfi_etcd_bytes(*etcd->locks ? etcd->locks : etcd->home));
    get.count_only = true;
    get.revision = at;
    hf_status status;
    Hfi__RangeResponse *reply = hfi_etcd_send(op, &get, &status);
    *revision = reply ? reply->header->revision : 0;
    hfi_etcd_free(reply);
    return status;
}

hf_status hfi_etcd_ping(struct hfi_store *store, const struct hfi_call *call)
{
    struct etcd_op op = hfi_etcd_op(store, call);
    hf_status status = read_home(&op, 0, &(int64_t){0});
    /* Where locks have no common prefix, a role may well cover them and not this key. */
    return op.error == HFI_ETCD_DENIED && !*op.etcd->locks && op.etcd->base.reached ? HF_OK
                                                                                    : status;
}

/* In these, a leader that has stalled and been replaced goes on expiring leases. */
static bool revokes_live_leases(const char *version)
{
    char *end;
    long major = strtol(version, &end, 10);
    long minor = *end == '.' ? strtol(end + 1, &end, 10) : 0;
    long patch = *end == '.' ? strtol(end + 1, &end, 10) : 0;
    return major == 3 && (minor < 4 || (minor == 4 && patch < 31) || (minor == 5 && patch < 13));
}

static void check_version(const struct report *report, const char *endpoint,
                          const Hfi__StatusResponse *status)
{
    if (!revokes_live_leases(status->version))
        return;
    char problem[HFI_MESSAGE_SIZE];
    snprintf(problem, sizeof problem,
             "%s runs etcd %.*s, in which a leader that has stalled and been replaced can revoke "
             "live leases, so that two holders overlap",
             endpoint, (int)strspn(status->version, "0123456789."), status->version);
    report->warn(problem, "upgrade to etcd 3.4.31, 3.5.13 or later", report->arg);
}

static bool has_alarm(const Hfi__StatusResponse *status, const char *name)
{
    for (size_t i = 0; i < status->n_errors; i++)
        if (strstr(status->errors[i], name))
            return true;
    return false;
}

/* Every member tells of the whole cluster's alarms, so one is enough. */
static void check_alarms(const struct report *report, const Hfi__StatusResponse *status)
{
    if (has_alarm(status, "NOSPACE"))
        report->warn("the alarm NOSPACE is raised: the quota is full, so no lock is granted",
                     "run etcdctl compact, defrag and alarm disarm, or raise --quota-backend-bytes",
                     report->arg);
    if (has_alarm(status, "CORRUPT"))
        report->warn("the alarm CORRUPT is raised: a member's data differs from the others'",
                     "replace the member that etcdctl alarm list names, and disarm the alarm",
                     report->arg);
}

static void check_member(void *arg, const char *endpoint, const Hfi__StatusResponse *status)
{
    struct report *report = arg;
    if (report->members++ == 0)
        check_alarms(report, status);
    check_version(report, endpoint, status);
}

static void check_compaction(struct etcd_op *op, int64_t revision, const struct report *report)
{
    if (revision < LONG_HISTORY || read_home(op, 1, &revision) != HF_OK)
        return;
    char problem[HFI_MESSAGE_SIZE];
    snprintf(problem, sizeof problem,
             "none of the %" PRId64
             " revisions has been compacted, and each grant adds two, so the "
             "quota will fill",
             revision);
    report->warn(problem, "start etcd with --auto-compaction-retention=1h", report->arg);
}

hf_status hfi_etcd_diagnose(struct hfi_store *store, hf_warning_fn warn, void *arg,
                            const struct hfi_call *call)
{
    struct etcd_op op = hfi_etcd_op(store, call);
    struct report report = {.warn = warn, .arg = arg};
    int64_t revision;
    hf_status status = read_home(&op, 0, &revision);
    if (status != HF_OK)
        status = hfi_etcd_ping(store, call);
    if (status != HF_OK)
        return status;
    check_compaction(&op, revision, &report);
    hfi_etcd_survey(op.etcd->wire, check_member, &report, warn, arg, call);
    return HF_OK;
}
