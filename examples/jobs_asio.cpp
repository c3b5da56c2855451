/* jobs_asio MILLISECONDS NAME...: does a job of that length for each NAME, under the lock of that
 * name, all at once as coroutines on one Asio loop. A job whose lock is lost stops, and SIGTERM
 * cancels them all. It uses the configured store, and exits 0 if every job was done.
 *
 *     g++ -std=c++20 jobs_asio.cpp $(pkg-config --cflags --libs holdfast) */
#include <holdfast.hpp>

#include <asio/bind_cancellation_slot.hpp>
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <iostream>
#include <list>

using namespace std::chrono_literals;

/* Asio's handlers run on their own executor, and never inside the call that starts them. */
template <class Handler> static auto posted(Handler handler, const asio::any_io_executor &fallback)
{
    auto executor = asio::get_associated_executor(handler, fallback);
    return [executor, owned = std::move(handler)](auto failure, auto result) mutable {
        asio::post(executor,
                   [call = std::move(owned), failure, value = std::move(result)]() mutable {
                       call(failure, std::move(value));
                   });
    };
}

/* holdfast::events on an io_context that one thread runs, as operations that take any completion
 * token. Copy it, with posted(), into your program. */
class asio_locks
{
  public:
    asio_locks(asio::io_context &io, const holdfast::client &client)
        : events_(client), readable_(io, events_.fd())
    {
        listen();
    }

    ~asio_locks()
    {
        close();
    }

    /* Stops listening, so that io_context::run() can return. */
    void close()
    {
        readable_.release(); /* the descriptor is not Asio's to close */
    }

    template <class Token>
    auto lock(std::string name, holdfast::duration wait, holdfast::lock_options options,
              Token token)
    {
        return asio::async_initiate<Token, void(std::exception_ptr, holdfast::async_hold)>(
            [this, text = std::move(name), wait, given = std::move(options)](auto handler) {
                auto slot = asio::get_associated_cancellation_slot(handler);
                auto *cancel = slot.is_connected() ? &slot.template emplace<canceller>() : nullptr;
                auto request = events_.async_lock(
                    text, wait, given, posted(std::move(handler), readable_.get_executor()));
                if (cancel)
                    cancel->request = request;
            },
            token);
    }

    template <class Token> auto unlock(holdfast::async_hold &hold, Token token)
    {
        return asio::async_initiate<Token, void(std::exception_ptr, bool)>(
            [this, &hold](auto handler) {
                hold.async_unlock(posted(std::move(handler), readable_.get_executor()));
            },
            token);
    }

  private:
    struct canceller {
        holdfast::request request;

        void operator()(asio::cancellation_type) const
        {
            request.cancel();
        }
    };

    void listen()
    {
        readable_.async_wait(asio::posix::descriptor_base::wait_read, [this](std::error_code code) {
            if (code || !readable_.is_open())
                return;
            listen();
            events_.dispatch();
        });
    }

    holdfast::events events_;
    asio::posix::stream_descriptor readable_;
};

static asio::awaitable<void> job(asio_locks &locks, std::string name, std::chrono::milliseconds ms)
{
    /* The timer stands for real work, such as a request to another service. */
    asio::steady_timer work(co_await asio::this_coro::executor);
    holdfast::lock_options options;
    options.on_lost = [&work](const holdfast::error &) { work.cancel(); };

    holdfast::async_hold hold = co_await locks.lock(name, 1h, options, asio::use_awaitable);
    hold.check(); /* on_lost may have run before the work began */
    std::cout << name << ": begun with token " << hold.token() << std::endl;
    work.expires_after(ms);
    try {
        co_await work.async_wait(asio::use_awaitable);
    } catch (const std::system_error &) {
        hold.check(); /* a loss is the better explanation */
        throw;
    }
    co_await locks.unlock(hold, asio::use_awaitable);
}

static int run(std::chrono::milliseconds length, const std::vector<std::string> &names)
{
    std::list<asio::cancellation_signal> cancels;
    asio::io_context io;
    asio_locks locks(io, holdfast::client());
    asio::signal_set terminated(io, SIGTERM);
    terminated.async_wait([&](std::error_code, int) {
        for (asio::cancellation_signal &cancel : cancels)
            cancel.emit(asio::cancellation_type::terminal);
    });

    std::size_t unfinished = names.size();
    bool failed = false;
    for (const std::string &name : names) {
        auto cancel = cancels.emplace(cancels.end());
        auto finish = [&, cancel, name](const std::exception_ptr &failure) {
            cancel->slot().clear();
            try {
                if (failure)
                    std::rethrow_exception(failure);
                std::cout << name << ": done" << std::endl;
            } catch (const std::exception &error) {
                std::cout << name << ": " << error.what() << std::endl;
                failed = true;
            }
            if (--unfinished == 0) {
                terminated.cancel();
                locks.close();
            }
        };
        asio::co_spawn(io, job(locks, name, length),
                       asio::bind_cancellation_slot(cancel->slot(), finish));
    }
    io.run();
    return failed ? 1 : 0;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        std::cerr << "usage: jobs_asio MILLISECONDS NAME...\n";
        return 2;
    }
    try {
        return run(std::chrono::milliseconds(std::stol(argv[1])), {argv + 2, argv + argc});
    } catch (const std::exception &error) {
        std::cerr << "jobs_asio: " << error.what() << '\n';
        return 1;
    }
}
