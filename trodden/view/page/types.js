/**
 * What the server sends. Lengths are in metres, and `at` is seconds since the first scan.
 *
 * @typedef {[x: number, y: number]} Point
 * @typedef {[x: number, y: number, heading: number]} Pose
 * @typedef {[x: number, y: number, along: number, across: number, heading: number]} Ellipse
 * @typedef {{actor?: string, code: string, message: string}} Problem
 * @typedef {CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D} Pen
 */

/**
 * @typedef {object} Scan
 * @property {Pose} pose
 * @property {number} angle_min
 * @property {number} angle_step
 * @property {string} ranges float32, in base64
 * @property {boolean} tracked
 */

/**
 * @typedef {object} Person
 * @property {number} id
 * @property {number} x
 * @property {number} y
 * @property {number} vx
 * @property {number} vy
 * @property {boolean} seen
 * @property {number} confidence
 * @property {Point[]} trail
 * @property {Point[]} future in a recording, where they went next
 * @property {boolean} lasts whether that reaches the horizon
 */

/**
 * @typedef {object} Frame
 * @property {number} at
 * @property {string | null} floor its name, if it has one
 * @property {number | null} t the scan's stamp
 * @property {string | null} outage why who is there is unknown
 * @property {Problem[]} problems
 * @property {Pose | null} robot
 * @property {Point[]} path the robot's
 * @property {Scan[]} scans
 * @property {Person[]} people
 */

/**
 * @typedef {object} Forecast
 * @property {number | null} id
 * @property {boolean} known
 * @property {Point[]} path at even steps up to the horizon
 * @property {{probability: number, path: Point[]}[]} routes
 * @property {Ellipse[]} region together, they hold the person at the horizon nine times in ten
 *
 * @typedef {{at: number, horizon: number, people: Forecast[]}} Forecasts
 */

/**
 * @typedef {object} Hmm
 * @property {Float64Array} states rows of x, y, heading, along, across, tilt, count
 * @property {Float64Array} transitions rows of source's row, target's row, probability, count
 */

/**
 * @typedef {object} Traffic the `traffic` reply, whose grids are in base64
 * @property {number} x
 * @property {number} y
 * @property {number} resolution
 * @property {number} columns
 * @property {string} time_zone
 * @property {boolean} watched whether anything was, at the time asked for
 * @property {number} busy the people per hour at the top of the scale
 * @property {string} people_per_hour
 * @property {string} heading
 * @property {string} one_way
 * @property {string} watched_s
 * @property {string} walls float64 rows of x, y
 */

/**
 * @typedef {object} Week of the ground in view
 * @property {(number | null)[]} people_per_hour from midnight on Monday; null if never watched
 *
 * @typedef {MapPlacement & {png: string, known: boolean}} Place the occupancy grid, in base64
 */

/**
 * @typedef {object} Timeline
 * @property {number} end how much has been tracked
 * @property {number} length of the whole recording; a guess until it is read
 * @property {boolean} is_read
 * @property {string | null} failure why it ends before the recording does
 * @property {number} width the seconds in each mark
 * @property {[at: number, people: number, problem: string | null][]} marks
 */

/**
 * @typedef {object} Actor
 * @property {string} state
 * @property {Record<string, number>} rates
 * @property {Record<string, number>} dropped
 * @property {number} restarts
 */

/**
 * @typedef {{resolution: number, origin: Point}} MapPlacement
 * @typedef {MapPlacement & {floor: string | null, known: Point[]}} FloorMap with two corners of what it knows
 *
 * @typedef {object} Status
 * @property {string} run
 * @property {"live" | "replay" | "model"} mode
 * @property {string} title
 * @property {FloorMap | null} map
 * @property {{state: string, actors: Record<string, Actor>} | null} [health]
 * @property {Timeline} [timeline]
 * @property {string[]} [notes]
 * @property {Problem[]} [problems] those of a replay's own model
 */

export {};
