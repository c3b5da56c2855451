/* Part of <holdfast.hpp>: a lock that is held. */
#ifndef HOLDFAST_HOLD_HPP
#define HOLDFAST_HOLD_HPP

#include <atomic>
#include <holdfast/loss_callback.hpp>

namespace holdfast
{
namespace detail
{

/* It is made before the lock is asked for, so that nothing can fail once that is granted. */
struct hold_state {
    explicit hold_state(std::shared_ptr<session> from) noexcept : client(std::move(from))
    {
    }

    void grant(hf_hold granted) noexcept
    {
        native = granted;
        owned = true;
    }

    /* What hf_check() says, without counting as the program's look. */
    std::exception_ptr peek() const noexcept
    {
        return failure_of(hf_check(native));
    }

    /* For an unlock whose result the program does not get. */
    void report_if_unseen(const std::exception_ptr &failure) const noexcept
    {
        std::error_code code = code_of(failure);
        bool seen = loss_seen || (on_lost && on_lost->has_run_for(native));
        if (code == errc::not_owner || (code == errc::lost && !seen))
            report(*client->options(), failure);
    }

    std::shared_ptr<session> client;
    std::shared_ptr<loss_callback> on_lost;
    hf_hold native{};
    std::atomic<bool> owned{false}; /* it has yet to be unlocked */
    std::atomic<bool> loss_seen{false};
};

inline error not_locked()
{
    return {errc::not_owner, "not locked: the hold was unlocked, moved from or never granted"};
}

/* What a hold and an async_hold can both be asked. All of it answers from memory. */
class basic_hold
{
  public:
    /* The fencing token, even after a loss or an unlock. An empty hold throws errc::not_owner. */
    std::int64_t token() const
    {
        if (!state_)
            throw not_locked();
        return hf_token(state_->native);
    }

    /* Whether the lock is certainly held. A loss that this shows has been seen. */
    [[nodiscard]] bool held() const noexcept
    {
        return owns() && seen(hf_check(state_->native)) == HF_OK;
    }

    /* Throws errc::lost, or errc::not_owner, where held() is false. */
    void check() const
    {
        throw_if_failed(seen(hf_check(owned())));
    }

    /* How long the lock stays held if no renewal succeeds. */
    std::chrono::milliseconds remaining() const noexcept
    {
        return std::chrono::milliseconds(hf_remaining_ms(native_handle()));
    }

    /* For the C API, which must not unlock it. It is zeroed once it is unlocked. */
    hf_hold native_handle() const noexcept
    {
        return owns() ? state_->native : hf_hold{};
    }

  protected:
    basic_hold() noexcept = default;
    basic_hold(basic_hold &&) noexcept = default;
    basic_hold &operator=(basic_hold &&) noexcept = default;
    ~basic_hold() = default;

    explicit basic_hold(std::shared_ptr<hold_state> state) noexcept : state_(std::move(state))
    {
    }

    bool owns() const noexcept
    {
        return state_ && state_->owned;
    }

    hf_hold owned() const
    {
        if (!owns())
            throw not_locked();
        return state_->native;
    }

    hf_status seen(hf_status status) const noexcept
    {
        if (status == HF_LOST)
            state_->loss_seen = true;
        return status;
    }

    /* True for one caller only, who must then unlock. */
    bool disown() noexcept
    {
        return state_ && state_->owned.exchange(false);
    }

    std::shared_ptr<hold_state> state_;
};

class lockable;

} // namespace detail

/* It may move to any thread, and keeps its client open. Its calls may race with each other, but
 * not with a move or its destructor. */
class [[nodiscard]] hold : public detail::basic_hold
{
  public:
    hold() noexcept = default;
    hold(hold &&) noexcept = default;

    hold &operator=(hold &&other) noexcept
    {
        hold previous(std::move(other));
        state_.swap(previous.state_);
        return *this;
    }

    /* Unlocks. A loss that the program has not seen goes to client_options::on_error. */
    ~hold()
    {
        unlock_and_report();
    }

    /* Throws errc::lost if the lock did not last until now. False if it lasted, but the store has
     * not confirmed the release, which then goes on in the background. */
    bool unlock()
    {
        std::shared_ptr<detail::hold_state> state = state_; /* it may be destroyed meanwhile */
        if (!disown())
            throw detail::not_locked();
        hf_status status = hf_unlock(state->native);
        if (status != HF_UNAVAILABLE)
            throw_if_failed(status);
        return status == HF_OK;
    }

    void renew()
    {
        throw_if_failed(seen(hf_renew(owned())));
    }

    void set_label(std::string_view label)
    {
        throw_if_failed(seen(hf_set_label(owned(), detail::c_string("label", label).c_str())));
    }

    void downgrade(std::uint32_t limit = 0)
    {
        throw_if_failed(seen(hf_downgrade(owned(), limit)));
    }

    /* Leaves the unlock to the caller, as for hf_detach(). on_lost ends with this object. */
    [[nodiscard]] hf_hold release() noexcept
    {
        return disown() ? state_->native : hf_hold{};
    }

  private:
    friend class client;
    friend class detail::lockable;

    explicit hold(std::shared_ptr<detail::hold_state> state) noexcept : basic_hold(std::move(state))
    {
    }

    std::exception_ptr unlock_and_report() noexcept
    {
        std::shared_ptr<detail::hold_state> state = state_;
        if (!disown())
            return nullptr;
        std::exception_ptr failure = detail::failure_of(hf_unlock(state->native));
        state->report_if_unseen(failure);
        return failure;
    }
};

} // namespace holdfast

#endif
