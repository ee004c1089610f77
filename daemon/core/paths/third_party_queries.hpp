// SPDX-License-Identifier: MIT
// One port's queries about paths that start at another node. Their answers go to whoever asked, and
// never to the cache or the fabric map.
#pragma once

#include "paths/path_cache.hpp"

namespace ibr {

class ThirdPartyQueries {
public:
    explicit ThirdPartyQueries(SaScheduler& scheduler) : scheduler_(scheduler) {}

    // Every query must be closed, whether it has been answered or not.
    JobId open(const PathQuery& query, Owner owner)
    {
        const JobId job =
            scheduler_.submit(sa::GetThirdPartyPath{query}, SaScheduler::Priority::waiting, owner);
        answers_[job] = {.cause = Cause::pending};
        return job;
    }

    void close(JobId job)
    {
        if (answers_.erase(job) > 0)
            scheduler_.withdraw(job);
    }

    [[nodiscard]] const StageResult<Path>& answer(JobId job) const { return answers_.at(job); }

    // Takes any result of the port's scheduler.
    void complete(const SaResult& result)
    {
        if (const auto open = answers_.find(result.job); open != answers_.end())
            open->second = answer_in(result, std::get<sa::GetThirdPartyPath>(result.query).query);
    }

private:
    SaScheduler& scheduler_;
    std::map<JobId, StageResult<Path>> answers_;
};

} // namespace ibr
