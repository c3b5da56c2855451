/* Part of <holdfast.hpp>: what a watch tells. */
#ifndef HOLDFAST_WATCH_REPORT_HPP
#define HOLDFAST_WATCH_REPORT_HPP

#include <holdfast/lock_options.hpp>
#include <holdfast/watch.h>
#include <vector>

namespace holdfast
{

/* As hf_claim_info. */
struct holder {
    std::string id;
    holdfast::mode mode;
    std::uint32_t limit;
    std::uint32_t permits;
    bool revoked;
    std::int64_t token;
    std::string label;
    std::string user;
    std::string host;
    std::int64_t pid;
};

class watch_report
{
  public:
    /* `lock` is null unless the status is HF_OK. */
    watch_report(hf_status status, const char *cause, const hf_lock_info *lock)
        : failure_(detail::failure_of(status, cause))
    {
        for (const hf_claim_info *claim = lock ? lock->claims : nullptr; claim; claim = claim->next)
            if (claim->held)
                holders_.push_back({claim->id, static_cast<mode>(claim->mode), claim->limit,
                                    claim->permits, claim->revoked != 0, claim->token, claim->label,
                                    claim->user, claim->host, claim->pid});
    }

    /* False while the store cannot be read. */
    bool known() const noexcept
    {
        return !failure_;
    }

    /* Empty if the lock is free. If they are not known, this throws the reason. */
    const std::vector<holder> &holders() const
    {
        if (failure_)
            std::rethrow_exception(failure_);
        return holders_;
    }

  private:
    std::exception_ptr failure_;
    std::vector<holder> holders_;
};

} // namespace holdfast

#endif
