/**
 * The parts of the result that the page reads. docs/result.schema.json describes all but Charts.
 *
 * @typedef {number | null} Figure null if it was not collected
 * @typedef {{file: ?string, line: Figure, function: ?string, module: ?string, offset: Figure}} Frame
 * @typedef {Frame & {label: string}} Site
 *
 * @typedef {object} Fix
 * @property {string} text
 * @property {?string} caution
 * @property {Figure} saving_ns
 * @property {boolean} bound
 * @property {boolean} needs_source
 *
 * @typedef {object} Finding
 * @property {string} rule
 * @property {Site} site
 * @property {?Frame} library
 * @property {string} label of the site, and of the library line if there is one
 * @property {number} cost_ns
 * @property {Figure} saving_ns
 * @property {boolean} bound
 * @property {string} evidence
 * @property {Fix[]} fixes the first is the one that `saving_ns` is for
 * @property {?string} range
 * @property {Figure} saving_per_step_ns
 * @property {boolean} one_time
 * @property {number} processes
 * @property {number} process the position of the worst
 * @property {Frame[]} stack
 * @property {?string} source
 * @property {Figure} source_first_line
 *
 * @typedef {object} Traffic
 * @property {number} count
 * @property {number} bytes
 * @property {Figure} time_ns
 * @property {Figure} achieved_bytes_per_s
 * @property {Figure} attainable_bytes_per_s
 * @property {Figure} percent
 * @typedef {Traffic & {direction: string, src_kind: string, dst_kind: string, by_size: Traffic[]}}
 *   TransferClass
 *
 * @typedef {object} Process
 * @property {number} pid
 * @property {Figure} rank
 * @property {?string} host
 * @property {?string} command
 * @property {number} wall_ns
 * @property {Figure} cost_ns
 * @property {Figure} saving_ns
 * @property {boolean} slow
 * @property {{device: number, gpu: ?string, copies: number, bytes: number}[]} devices
 *
 * @typedef {{site: ?Site, label: string, host_ns: number}} HostLine
 * @typedef {{process: number, device: number, start_ns: number, gap_ns: number, cause: string,
 *   by_cause: Record<string, number>, previous_label: ?string, next_label: ?string,
 *   host_line: ?HostLine}} Gap
 *
 * @typedef {{count: number, total_ns: number, victim: ?{label: string}}} HoldUp
 * @typedef {{site: Site, label: string, count: number, wait_ns: number, idle_ns: Figure,
 *   hidden: boolean, api: ?string, blocked: ?HoldUp, queued: ?HoldUp}} WaitLine
 *
 * @typedef {object} Result
 * @property {string} verdict
 * @property {string} program
 * @property {?{text: string}} filter
 * @property {string[]} alerts
 * @property {string[]} notes
 * @property {Record<string, Figure>} totals
 * @property {?{origin: string, gpu: string}} reference
 * @property {Finding[]} findings
 * @property {{rule: string, site: Site, label: string, text: string}[]} checked
 * @property {{site: Site, wait_ns: number, copy_ns: number, kernel: ?string}[]} waiting
 * @property {{site: Site, copies: number, bytes: number, cost_ns: Figure,
 *   main_cost: ?string}[]} sites
 * @property {TransferClass[]} transfers
 * @property {Process[]} processes
 * @property {{count: number, total_ns: number, by_cause: Record<string, number>, largest: Gap[],
 *   host_lines: ?HostLine[]}} gaps
 * @property {{count: number, timed_count: number, wait_ns: number, hidden_ns: number,
 *   idle_ns: Figure, lines: WaitLine[]}} waits as `memtrace waits` gives them
 * @property {?{steps: number, start_ns: number, end_ns: number, step_ns: number, gpu_busy: Figure,
 *   process: number}} steady
 * @property {{site: Site, label: string, total_ns: number, memory_ns: number,
 *   loading_ns: number}[]} one_time_costs
 * @property {{savings: {remedy: string, saving_ns: number, bound: boolean}[]}} boost
 * @property {{sites: {site: Site, kind: string, count: number, peak_bytes: number,
 *   never_freed_bytes: number}[]}} allocations
 * @property {{site: ?Site, bytes: number, cpu_faults: Figure, gpu_fault_groups: Figure,
 *   h2d_bytes: Figure, d2h_bytes: Figure, stall_ns: Figure, summary: string}[]} managed
 * @property {Record<string, number>} lengths of the lists, before any was cut to fit the page
 * @property {Charts} charts
 *
 * @typedef {object} Charts
 * @property {string} version
 * @property {number} from_ns
 * @property {number} to_ns
 * @property {ChartedProcess[]} processes
 * @property {string[]} texts by number; 0 stands for none, and 1 for several
 * @property {Record<string, [number, number][]>} curves of the reference: bytes and ns
 * @property {Record<string, string>} causes what each cause of a gap means
 *
 * @typedef {{index: number, title: string, rank: Figure, slow: boolean, detailed: boolean,
 *   cost_ns: Figure, lanes: PackedLane[]}} ChartedProcess
 *
 * @typedef {object} PackedLane
 * @property {string} kind one of MT_LANE_KINDS, or "steps"
 * @property {string} title
 * @property {number} [site] of a site's lane: the number of its label
 * @property {number[]} [findings] of a site's lane: their positions
 * @property {{category: string, marks: number[]}[]} series seven numbers to a mark: its start less
 *   the last one's, its length, the part of that which was idle, count, amount, site and name
 *
 * @typedef {object} Mark one event, or `count` merged ones, copies of a batch or steps
 * @property {number} start
 * @property {number} end
 * @property {number} busy
 * @property {number} count
 * @property {number} amount bytes; for a gap, the ns of its main cause
 * @property {number} site
 * @property {number} name
 *
 * @typedef {{category: string, marks: Mark[]}} Series
 * @typedef {Omit<PackedLane, "series"> & {series: Series[]}} Lane
 * @typedef {{from: number, to: number}} Span in ns since the start of the run
 */
export {};
