/* Part of <holdfast.hpp>: what a lock can be asked for with. */
#ifndef HOLDFAST_LOCK_OPTIONS_HPP
#define HOLDFAST_LOCK_OPTIONS_HPP

#include <holdfast/arguments.hpp>

namespace holdfast
{

enum class mode { exclusive = HF_EXCLUSIVE, shared = HF_SHARED };

/* As hf_lock_options, but for the owner. */
struct lock_options {
    holdfast::mode mode = holdfast::mode::exclusive;
    std::uint32_t limit = 0;
    std::int64_t permits = 0;
    std::optional<duration> lease{};
    std::optional<duration> max_hold{};
    std::optional<duration> keep{};
    /* Locks with the same owner re-enter, on any thread, and keep the options of the outermost.
     * 0 is no owner, and never re-enters. */
    std::uint64_t owner = 0;
    std::optional<std::string> label{};
    /* Runs at most once: on a library thread as an hf_lost_fn does, or for an async_hold in
     * events::dispatch(). It may unlock or destroy its hold. */
    std::function<void(const error &)> on_lost{};
    cancellation cancel{};
};

namespace detail
{

/* All but on_lost and a stop token. The result points into `options`. */
inline hf_lock_options native_options(const lock_options &options)
{
    hf_lock_options native = HF_LOCK_OPTIONS_INIT;
    native.mode = static_cast<hf_mode>(options.mode);
    native.limit = options.limit;
    native.permits = options.permits;
    native.lease_ms = option_ms(options.lease);
    native.max_hold_ms = option_ms(options.max_hold);
    native.keep_ms = option_ms(options.keep);
    native.owner = options.owner ? options.owner : HF_OWNER_UNIQUE;
    native.cancel = options.cancel.native_handle();
    if (options.label) {
        refuse_nul("label", *options.label);
        native.label = options.label->c_str();
    }
    return native;
}

} // namespace detail
} // namespace holdfast

#endif
