#!lua flags=allow-oom
-- Start keeping entries as they are now. The empty field, which is no id, names the snapshot's reader.
-- KEYS: state, snapshot. ARGV: token, milliseconds to live.
-- Returns {head, nonce, repairs, weight of the log}, or nil while another snapshot is being read.
local state, snapshot = KEYS[1], KEYS[2]
local stored = redis.call('HMGET', state, 'head', 'nonce', 'repairs', 'log_weight')
if not stored[1] then return redis.error_reply('DROPPED collection') end
if redis.call('HSETNX', snapshot, '', ARGV[1]) == 0 then return nil end
redis.call('PEXPIRE', snapshot, ARGV[2])
return {stored[1], stored[2], stored[3] or '0', stored[4]}
